/** Lists, sends and deletes a session's files. */
import * as z from 'zod';
import { fail, problems } from '../../replies/errors/index.js';
import { folderOf } from '../../files/calls.js';
import type { FileInfo, Folder, OpenFile } from '../../files/folder.js';
import { allFiles, fileIdOf, MOST_LISTED, nameWithId } from '../../files/links.js';
import { mimeOf } from '../../files/mime.js';
import { sendFile } from '../http/download.js';
import { jsonResponse, rawResponse } from './responses.js';
import { defineRoute, type RestCall } from './route.js';
import { deletedReply, filePath, fileReply, sessionPath, userQuery } from './schemas.js';
import { headerOf } from './sessions.js';

export function describeFile({ name, bytes, modified }: Omit<FileInfo, 'type'>): z.infer<typeof fileReply> {
  const id = fileIdOf(name);
  return {
    id,
    fileId: id,
    name,
    filename: name,
    size: bytes,
    contentType: mimeOf(name),
    lastModified: modified,
  };
}

function folderIn(call: RestCall, sessionId: string): Promise<Folder> {
  return folderOf(call.caller, headerOf(call, sessionId));
}

async function fileIn(folder: Folder, fileId: string): Promise<OpenFile> {
  const name = await nameWithId(folder, fileId);
  return (name === undefined ? undefined : await folder.open(name)) ?? fail(problems.notFound('That file'));
}

export const listFiles = defineRoute(
  {
    method: 'get',
    path: '/files/{session_id}',
    operationId: 'listFiles',
    summary: `List up to ${MOST_LISTED} of a session's files, at any depth. simple has id and name, summary adds size and lastModified, and full has every field.`,
    request: {
      params: sessionPath,
      query: userQuery.extend({ detail: z.enum(['simple', 'summary', 'full']).optional() }),
    },
    responses: jsonResponse(
      z.array(
        fileReply
          .extend({ session_id: z.string(), path: z.string() })
          .partial()
          .required({ id: true, name: true }),
      ),
    ),
  },
  async (c) => {
    const [{ session_id }, { detail = 'simple' }] = [c.req.valid('param'), c.req.valid('query')];
    const files = (await allFiles(await folderIn(c.var.call, session_id))).map(describeFile);
    return c.json(
      files.map((file) => {
        const { id, name, size, lastModified } = file;
        if (detail === 'full') return { ...file, session_id, path: `/mnt/data/${name}` };
        return detail === 'simple' ? { id, name } : { id, name, size, lastModified };
      }),
    );
  },
);

export const download = defineRoute(
  {
    method: 'get',
    path: '/download/{session_id}/{file_id}',
    operationId: 'download',
    summary: "Send a file's bytes.",
    request: { params: filePath, query: userQuery },
    responses: rawResponse('*/*'),
  },
  async (c) => {
    const { session_id, file_id } = c.req.valid('param');
    return sendFile(c, await fileIn(await folderIn(c.var.call, session_id), file_id));
  },
);

export const deleteFile = defineRoute(
  {
    method: 'delete',
    path: '/files/{session_id}/{file_id}',
    operationId: 'deleteFile',
    summary: 'Delete a file.',
    request: { params: filePath, query: userQuery },
    responses: jsonResponse(deletedReply),
  },
  async (c) => {
    const { session_id, file_id } = c.req.valid('param');
    const folder = await folderIn(c.var.call, session_id);
    const file = await fileIn(folder, file_id);
    file.close();
    await folder.remove(file.name);
    return c.json({ status: 'deleted' } as const);
  },
);
