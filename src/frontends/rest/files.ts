/** Lists, sends and deletes a session's files. */
import * as z from 'zod';
import { fail, problems } from '../../replies/errors/index.js';
import { folderOf } from '../../files/calls.js';
import type { FileInfo, Folder, OpenFile } from '../../files/folder.js';
import { allFiles, fileIdOf, MOST_LISTED, nameWithId } from '../../files/links.js';
import { mimeOf } from '../../files/mime.js';
import { sendFile } from '../http/download.js';
import { defineRoute, type RestCall } from './route.js';
import { fileReply, userQuery } from './schemas.js';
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

function folderIn(call: RestCall): Promise<Folder> {
  return folderOf(call.caller, headerOf(call, call.http.req.param('session_id') ?? ''));
}

async function fileIn(call: RestCall, folder: Folder): Promise<OpenFile> {
  const name = await nameWithId(folder, call.http.req.param('file_id') ?? '');
  return (name === undefined ? undefined : await folder.open(name)) ?? fail(problems.notFound('That file'));
}

export const listFiles = defineRoute({
  method: 'GET',
  path: '/files/{session_id}',
  name: 'listFiles',
  summary: `List up to ${MOST_LISTED} of a session's files, at any depth. simple has id and name, summary adds size and lastModified, and full has every field.`,
  query: userQuery.extend({ detail: z.enum(['simple', 'summary', 'full']).optional() }),
  reply: {
    schema: z.array(
      fileReply
        .extend({ session_id: z.string(), path: z.string() })
        .partial()
        .required({ id: true, name: true }),
    ),
  },
  run: async (call, { query: { detail = 'simple' } }) =>
    (await allFiles(await folderIn(call))).map(describeFile).map((file) => {
      const { id, name, size, lastModified } = file;
      if (detail === 'full')
        return { ...file, session_id: call.http.req.param('session_id'), path: `/mnt/data/${name}` };
      return detail === 'simple' ? { id, name } : { id, name, size, lastModified };
    }),
});

export const download = defineRoute({
  method: 'GET',
  path: '/download/{session_id}/{file_id}',
  name: 'download',
  summary: "Send a file's bytes.",
  query: userQuery,
  reply: { type: '*/*' },
  run: async (call) => sendFile(call.http, await fileIn(call, await folderIn(call))),
});

export const deleteFile = defineRoute({
  method: 'DELETE',
  path: '/files/{session_id}/{file_id}',
  name: 'deleteFile',
  summary: 'Delete a file.',
  query: userQuery,
  reply: { schema: z.object({ status: z.literal('deleted') }) },
  run: async (call) => {
    const folder = await folderIn(call);
    const file = await fileIn(call, folder);
    file.close();
    await folder.remove(file.name);
    return { status: 'deleted' };
  },
});
