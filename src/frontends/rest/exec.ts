/** Runs code: Python as a cell of the session, and any other language afresh in its folder. */
import fs from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fail, problemOf, problems } from '../../replies/errors/index.js';
import { SNIPPET_TIMEOUT_S, WAIT_S } from '../../config/settings.js';
import { quoted } from '../../util/format.js';
import { languageNamed } from '../../envs/languages.js';
import { folderOf } from '../../files/calls.js';
import { withDrafts } from '../../files/drafts.js';
import type { Folder } from '../../files/folder.js';
import { fileIdOf, nameWithId, sessionIdOf } from '../../files/links.js';
import { endLine } from '../../outputs/text.js';
import type { OutputEvent } from '../../outputs/types.js';
import { followRun, startIsolated } from '../../runs/calls.js';
import type { SnippetResult } from '../../runs/report.js';
import { execute, wait } from '../../sessions/calls.js';
import type { Live } from '../../sessions/progress.js';
import type { Session } from '../../sessions/session.js';
import { readForm } from '../../store/blobs.js';
import { ALREADY_SENT, eventStream } from '../http/listen.js';
import { splitArgs } from './args.js';
import { jsonResponse, rawResponse } from './responses.js';
import { readJsonBody, defineRoute, type RestCall } from './route.js';
import { execBody, execReply, type ExecBody, type ExecReply } from './schemas.js';
import { findSession, openSession } from './sessions.js';

type Result = SnippetResult & { warning?: string };

interface Prepared {
  session: Session;
  folder: Folder;
  lang: string;
  args: string[];
}

const END_OF_INPUT = '\x04';

async function prepare(call: RestCall, body: ExecBody): Promise<Prepared> {
  call.asUser(body.user_id);
  call.subject.code = body.code;
  const { maxCodeBytes, home } = call.caller.options;
  if (Buffer.byteLength(body.code) > maxCodeBytes)
    fail(problems.tooLarge('The code', 'maxCodeBytes', maxCodeBytes, 'Send data as files.'));
  if (typeof body.args === 'string' && body.args.length > 10_000)
    fail(problems.badBody('args is over 10,000 characters; send a list'));
  const lang = languageNamed(body.lang);
  const args = typeof body.args === 'string' ? splitArgs(body.args) : (body.args ?? []);
  const sources = [];
  for (const { id, name, session_id: given, storage_session_id: stored } of body.files ?? []) {
    const from =
      findSession(call, stored ?? given ?? body.session_id ?? '') ??
      fail(problems.notFound(`The session of file ${quoted(id)}`));
    const folder = await folderOf(call.caller, from.header);
    sources.push({
      from,
      folder,
      name,
      own: (await nameWithId(folder, id)) ?? fail(problems.notFound(`File ${quoted(id)}`)),
    });
  }

  const session = openSession(call, body.session_id, body.entity_id || body.runtime_session_hint);
  const folder = await folderOf(call.caller, session.header);
  for (const source of sources) {
    const name = folder.nameOf(source.name || source.own);
    if (source.from === session && name === source.own) continue;
    const file =
      (await source.folder.open(source.own)) ?? fail(problems.notFound(`File ${quoted(source.own)}`));
    await withDrafts(home, async (newDraft) => {
      const draft = newDraft();
      await pipeline(file.read(), fs.createWriteStream(draft));
      await folder.put(name, draft);
    });
  }
  return { session, folder, lang, args };
}

/** Nobody is there to answer a prompt or to reset a cell that ignores its time-out. */
async function runCell(
  given: RestCall,
  { session, args }: Prepared,
  { code }: ExecBody,
  timeoutS: number,
): Promise<Result> {
  const call = {
    ...given,
    caller: { ...given.caller, options: { ...given.caller.options, resumeNoticeS: Infinity } },
  };
  const base = { session: session.header.name, wait_s: WAIT_S.max };
  call.caller.seen.add(session.header.id);
  let { result } = await execute(call, { ...base, code, timeout_s: timeoutS, argv: ['main.py', ...args] });
  const warnings = [result.warning];
  const cell = session.ledger.cells.get(result.cell);
  if (!cell || ['ok', 'error'].includes(result.status)) return result;
  while (!cell.outcome) {
    if (cell.deaf) session.slot.kernel?.kill?.();
    ({ result } = await wait(call, { ...base, cell: cell.number, input: cell.prompt && END_OF_INPUT }));
    warnings.push(result.warning);
  }
  return {
    ...(await wait(call, { ...base, cell: cell.number })).result,
    warning: warnings.filter(Boolean).join(' '),
  };
}

async function runAfresh(
  call: RestCall,
  { session, lang, args }: Prepared,
  { code }: ExecBody,
  timeoutS: number,
): Promise<Result> {
  const run = startIsolated(call, {
    codes: [code],
    lang,
    args,
    session: session.header.name,
    timeout_s: timeoutS,
  });
  session.ledger.lastActive = Date.now();
  const { result } = await followRun(call, run, run.cells, timeoutS + WAIT_S.max);
  return result.results[0] ?? fail(problems.internal('the run had no result'));
}

/** Its clients show files and not displays, so a plot that the code did not save becomes one. */
async function filesOf(
  { caller }: RestCall,
  { folder }: Prepared,
  { cell, files = [], outputs }: Result,
): Promise<string[]> {
  const names = files.map((file) => folder.nameOf(file.path));
  if (names.some((name) => /\.(png|jpe?g|svg|pdf|webp|gif)$/i.test(name))) return names;
  for (const { path: shown } of outputs) {
    if (shown === undefined) continue;
    const name = `cell-${cell}-${path.basename(shown)}`;
    await withDrafts(caller.options.home, async (newDraft) => {
      const draft = newDraft();
      await fs.promises.copyFile(shown, draft);
      await folder.put(name, draft);
    });
    names.push(name);
  }
  return names;
}

async function run(call: RestCall, prepared: Prepared, body: ExecBody): Promise<ExecReply> {
  const { session, lang } = prepared;
  const result = await (lang === 'python' ? runCell : runAfresh)(
    call,
    prepared,
    body,
    body.timeout_s ?? SNIPPET_TIMEOUT_S,
  );
  const { status, error, warning } = result;
  const ending = [
    error?.traceback,
    error && error.code !== 'exception' && error.code !== 'nonzero_exit' && `[${error.message}]`,
    warning && `[${warning}]`,
  ];
  const pieces = [
    ...result.outputs.map(({ type, text }) => ({
      isError: type === 'stderr',
      text: type === 'stdout' || type === 'stderr' ? text : endLine(text),
    })),
    ...ending.flatMap((text) => (text ? { isError: true, text: endLine(text) } : [])),
  ];
  const joined = (wanted?: boolean): string =>
    pieces
      .filter(({ isError }) => wanted === undefined || isError === wanted)
      .map(({ text }) => text)
      .join('');
  const [stdout, stderr] = [joined(false), joined(true)];
  const id = sessionIdOf(session.header);
  const exited = error?.name === 'SystemExit' ? Number(error.message.slice('SystemExit: '.length) || 0) : 1;
  const code =
    result.exit_code ??
    (status === 'ok' ? 0 : status === 'error' ? (Number.isSafeInteger(exited) ? exited : 1) : null);
  call.subject.outcome = status;
  return {
    session_id: id,
    stdout,
    stderr,
    run: { stdout, stderr, code, output: joined(), status },
    files: (await filesOf(call, prepared, result)).map((name) => ({
      id: fileIdOf(name),
      name,
      session_id: id,
      storage_session_id: id,
      path: `/mnt/data/${name}`,
    })),
    language: lang,
    version:
      (lang === 'python'
        ? session.ledger.kernel?.version
        : await call.registry.envs.toolchainVersion(call.caller, lang)) ?? '',
    error,
  };
}

/** The error that ends the code gets its frame at the end. */
function frameOf(event: OutputEvent, { folder }: Live): object | undefined {
  if (event.kind === 'stream') return { type: 'stream', name: event.name, text: event.text };
  if (event.kind !== 'display' && event.kind !== 'update') return undefined;
  const { result, text, forms } = event.display;
  const data = Object.fromEntries(
    Object.entries(forms).map(([mime, form]) => [mime, readForm(folder, form)]),
  );
  return { type: result ? 'result' : 'display', text, data };
}

const request = { body: { required: true, content: { 'application/json': { schema: execBody } } } };

export const exec = defineRoute(
  {
    method: 'post',
    path: '/exec',
    operationId: 'exec',
    summary: 'Run code, and answer when it has ended. Code that fails is a 200 too.',
    middleware: readJsonBody,
    request,
    responses: jsonResponse(execReply),
  },
  async (c) => {
    const [{ call }, body] = [c.var, c.req.valid('json')];
    return c.json(await run(call, await prepare(call, body), body));
  },
);

export const execStream = defineRoute(
  {
    method: 'post',
    path: '/exec/stream',
    operationId: 'execStream',
    summary:
      'Run code, and send frames whose type is session, stream, result, display, error, and last done, which has the reply of /exec.',
    middleware: readJsonBody,
    request,
    responses: rawResponse('text/event-stream'),
  },
  async (c) => {
    const [{ call }, body] = [c.var, c.req.valid('json')];
    const prepared = await prepare(call, body);
    const stream = eventStream(c);
    void stream.send({ type: 'session', session_id: sessionIdOf(prepared.session.header) });
    const onProgress = async (_: string, live?: Live): Promise<void> => {
      await Promise.all(
        live?.events.flatMap((event) => frameOf(event, live) ?? []).map((frame) => stream.send(frame)) ?? [],
      );
    };
    const ended = await run({ ...call, live: true, onProgress }, prepared, body).catch((thrown: unknown) => {
      const error = problemOf(thrown);
      call.subject.outcome = call.signal.aborted ? 'disconnected' : error.code;
      return { error };
    });
    if (ended.error) void stream.send({ type: 'error', ...ended.error });
    void stream.send({ type: 'done', ...ended });
    stream.end();
    return ALREADY_SENT;
  },
);
