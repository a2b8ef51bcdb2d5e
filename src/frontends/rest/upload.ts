/** Takes files from a multipart form, straight to disk. */
import fs from 'node:fs';
import { finished, pipeline } from 'node:stream/promises';
import { Busboy } from '@fastify/busboy';
import * as z from 'zod';
import { fail, KernelmuxError, messageOf, problems } from '../../replies/errors/index.js';
import { deferred } from '../../util/time.js';
import { withDrafts } from '../../files/drafts.js';
import type { HttpContext } from '../http/listen.js';
import { describeFile } from './files.js';
import { jsonResponse } from './responses.js';
import { defineRoute, refuseInvalid, type RestCall } from './route.js';
import { fileReply, userQuery } from './schemas.js';
import { enterSession } from './sessions.js';
import { putDrafts } from '../../api/operations/owned-files.js';

const FILE_FIELD = /^files?(\[\])?$/;
const MAX_PARTS = 1000;
const MAX_FIELD_BYTES = 1000;

const uploadFields = z.object({
  entity_id: z.string().max(250).optional(),
  session_id: z.string().max(250).optional(),
  user_id: z.string().max(200).optional(),
});
const binary = z.string().meta({ format: 'binary', contentEncoding: 'binary' });
export const uploadForm = uploadFields
  .extend({ file: binary.optional(), files: z.array(binary).min(1).optional() })
  .meta({ anyOf: [{ required: ['file'] }, { required: ['files'] }] });

interface Form {
  fields: Map<string, string>;
  files: { name: string; draft: string }[];
}

/** Resolves only once the whole form has come. */
async function readForm(http: HttpContext, { caller }: RestCall, newDraft: () => string): Promise<Form> {
  const { incoming } = http.env;
  const { maxUploadBytes } = caller.options;
  const type = http.req.header('content-type') ?? '';
  if (!/^multipart\/form-data\s*;/i.test(type)) fail(problems.wrongMediaType('multipart/form-data'));
  const tooLarge = new KernelmuxError(
    problems.tooLarge('The upload', 'maxUploadBytes', maxUploadBytes, 'Send less at once.'),
  );
  const withHeadings = maxUploadBytes + MAX_PARTS * MAX_FIELD_BYTES;
  if (Number(http.req.header('content-length')) > withHeadings) throw tooLarge;

  const form: Form = { fields: new Map(), files: [] };
  const done = deferred();
  const refuse = (error: unknown): void =>
    done.reject(new KernelmuxError(problems.badBody(`the form cannot be read (${messageOf(error)})`)));
  const writers: fs.WriteStream[] = [];
  const writes: Promise<void>[] = [];
  let [received, kept] = [0, 0];
  try {
    const parser = new Busboy({
      headers: { 'content-type': type },
      preservePath: true,
      limits: { parts: MAX_PARTS, fieldSize: MAX_FIELD_BYTES },
    });
    parser.on('field', (name, value, _, cut) => {
      if (FILE_FIELD.test(name)) refuse(`${name} is not a file`);
      else if (cut) refuse(`${name} is too long`);
      else form.fields.set(name, value);
    });
    parser.on('file', (field, stream, name) => {
      stream.on('error', refuse);
      if (!FILE_FIELD.test(field)) return void stream.resume();
      if (!name) return void refuse('a file has no name');
      const draft = newDraft();
      const writer = fs.createWriteStream('', { fd: fs.openSync(draft, 'wx') });
      writers.push(writer);
      form.files.push({ name, draft });
      writes.push(
        pipeline(stream, writer).catch((error: unknown) =>
          error instanceof Error && 'syscall' in error ? done.reject(error) : refuse(error),
        ),
      );
      stream.on('data', (chunk: Buffer) => (kept += chunk.length) > maxUploadBytes && done.reject(tooLarge));
    });
    parser.on('partsLimit', () => refuse(`it has over ${MAX_PARTS} parts`)).on('error', refuse);
    parser.on('finish', () => void Promise.all(writes).then(() => done.resolve()));
    incoming
      .on('data', (chunk: Buffer) => (received += chunk.length) > withHeadings && done.reject(tooLarge))
      .pipe(parser);
    finished(incoming).catch(refuse);
  } catch (error) {
    refuse(error);
  }
  await done.promise.finally(() => {
    incoming.unpipe();
    for (const writer of writers) writer.destroy();
  });
  return form.files.length > 0
    ? form
    : fail(problems.badBody('the form has no file named "file" or "files"'));
}

export const upload = defineRoute(
  {
    method: 'post',
    path: '/upload',
    operationId: 'upload',
    summary: "Put files in a session's folder. With no entity_id or session_id, a new session is made.",
    request: {
      query: userQuery,
      // Given the schema itself, the validator would read the whole form into memory.
      body: {
        required: true,
        content: { 'multipart/form-data': { schema: { $ref: '#/components/schemas/UploadForm' } } },
      },
    },
    responses: jsonResponse(
      z.object({
        message: z.literal('success'),
        session_id: z.string(),
        storage_session_id: z.string(),
        files: z.array(fileReply),
      }),
    ),
  },
  (c) => {
    const { call } = c.var;
    return withDrafts(call.caller.options.home, async (newDraft) => {
      const { fields, files } = await readForm(c, call, newDraft);
      const { data: given, error } = uploadFields.safeParse(Object.fromEntries(fields));
      if (error) refuseInvalid(error);
      call.asUser(given.user_id);
      const { id } = enterSession(call, given.session_id, given.entity_id);
      const described = (await call.api.run(call, putDrafts, id, files)).map(describeFile);
      return c.json({
        message: 'success' as const,
        session_id: id,
        storage_session_id: id,
        files: described,
      });
    });
  },
);
