/** Lists, sends and deletes a session's files. */
import * as z from 'zod';
import { mimeOf } from '../../files/mime.js';
import { sendFile } from '../http/download.js';
import { jsonResponse, rawResponse } from './responses.js';
import { defineRoute, type RestCall } from './route.js';
import { deletedReply, filePath, fileReply, sessionPath, userQuery } from './schemas.js';
import {
  deleteOwnedFile,
  listOwnedFiles,
  openOwnedFile,
  ownerOfFiles,
  type OwnedFile,
} from '../../api/operations/owned-files.js';
import { MAX_LISTED } from '../../files/ids.js';

export function describeFile({ id, name, bytes, modified }: OwnedFile): z.infer<typeof fileReply> {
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

/** Names the session or run in the call's audit entry. */
function about(call: RestCall, id: string): RestCall {
  call.subject.session = call.api.run(call, ownerOfFiles, id);
  return call;
}

export const listFiles = defineRoute(
  {
    method: 'get',
    path: '/files/{session_id}',
    operationId: 'listFiles',
    summary: `List up to ${MAX_LISTED} of a session's files, at any depth. simple has id and name, summary adds size and lastModified, and full has every field.`,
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
    const call = about(c.var.call, session_id);
    const files = (await call.api.run(call, listOwnedFiles, session_id)).map(describeFile);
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
    const call = about(c.var.call, session_id);
    return sendFile(c, await call.api.run(call, openOwnedFile, session_id, file_id));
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
    const call = about(c.var.call, session_id);
    await call.api.run(call, deleteOwnedFile, session_id, file_id);
    return c.json({ status: 'deleted' } as const);
  },
);
