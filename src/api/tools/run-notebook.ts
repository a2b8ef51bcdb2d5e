import path from 'node:path';
import * as z from 'zod';
import { resolvePath } from '../../config/platform.js';
import { readNotebook } from '../../notebooks/read.js';
import type { Source } from '../../render/notebook.js';
import { fail, problems } from '../../replies/errors/index.js';
import type { Reply } from '../../replies/pictures.js';
import { cellAnswer } from '../../replies/text.js';
import { warnings as words } from '../../replies/warnings.js';
import { isFile, realPath } from '../../util/files.js';
import { count } from '../../util/format.js';
import { within } from '../../util/time.js';
import { admit, interruptOnCancel, languageFor, specOf } from '../common/admission.js';
import type { Call } from '../call.js';
import { sessionKey } from '../common/arrivals.js';
import { followCells } from '../common/follow.js';
import { rootFor } from '../common/path-root.js';
import { Patience } from '../common/patience.js';
import { selection } from '../common/selection.js';
import { sessionName } from '../common/validation.js';
import { cellFields, newSessionParameter, waitParameter, type CellResult } from '../schemas.js';
import { defineTool, type Fields } from '../tool.js';

const input = {
  session: newSessionParameter,
  path: z
    .string()
    .describe('The .ipynb or .py file, absolute or relative to the session\'s folder, e.g. "load.ipynb".'),
  cells: z
    .string()
    .optional()
    .describe(
      'Which code cells, counted from 1, e.g. "1-3,7,9-". Default: all but those tagged skip-execution.',
    ),
  env: z.string().optional().describe('Env for a new session, as in execute. Default "default".'),
  wait_s: waitParameter,
};

export default defineTool({
  name: 'run_notebook',
  toolset: 'notebook',
  title: 'Run a notebook',
  description: () =>
    'Runs the code cells of an existing .ipynb or "# %%" script as cells of a session, in order, and stops at the first error. The file is never changed, and its variables are then there for execute. A new session starts in the file\'s folder. If it outlasts wait_s it goes on, and wait follows it to the end. The code has the rights and output limits of execute.',
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input,
  output: cellFields,
  run: async (call, request) => cellAnswer(await runNotebook(call, request)),
});

async function runNotebook(call: Call, request: Fields<typeof input>): Promise<Reply<CellResult>> {
  const { sessions, caller } = call;
  const name = sessionName(request.session);
  const existing = sessions.find(caller, name);
  const bases = [existing?.header.cwd ?? caller.options.workspace, caller.options.workspace];
  const places = bases.map((base) => resolvePath(caller.machine, base, request.path));
  const file = places.find(isFile) ?? places[0] ?? request.path;
  const key = sessionKey(caller, name);
  const root = rootFor(caller, existing?.header, file);
  const source = readNotebook({ file, root, session: existing?.header.id ?? key }, call.workers);
  if (!(source instanceof Promise)) return submit(call, request, file, source);

  const patience = new Patience(caller, request.wait_s);
  const release = call.arrivals.hold(key);
  let reply: Promise<Reply<CellResult>>;
  try {
    const read = (await within(patience.leftMs, source)) ?? fail(problems.stillReading(file));
    reply = submit(call, { ...request, wait_s: patience.leftWaitS }, file, read);
  } finally {
    release();
  }
  return reply;
}

/** Queues the cells before it returns. */
function submit(
  call: Call,
  request: Fields<typeof input>,
  file: string,
  { cells, language }: Source,
): Promise<Reply<CellResult>> {
  const { sessions, caller } = call;
  const name = sessionName(request.session);
  const existing = sessions.find(caller, name);
  const ours = languageFor(call, name, request.env);
  if (language && ours && language.replace(/^i?python\d*$/, 'python') !== ours)
    fail(problems.otherLanguage(file, language, ours));

  const all = cells.map((cell, index) => ({ ...cell, index: index + 1 }));
  const named =
    request.cells === undefined
      ? undefined
      : selection(request.cells, all.length, `This notebook has ${count(all.length, 'code cell')}.`).flatMap(
          (index) => all[index - 1] ?? [],
        );
  const chosen = (named ?? all.filter(({ skip }) => !skip)).filter(({ code }) => code.trim() !== '');
  const specs = chosen.map(({ code, index }) => ({
    place: { file, index },
    spec: specOf(caller, { code }, ours ?? 'python'),
  }));
  if (specs.length === 0) fail(problems.badNotebook(file, 'it has no code to run'));

  const { session, warnings } = admit(call, name, {
    env: request.env,
    cwd: existing || ours === undefined ? undefined : path.dirname(file),
  });
  const { env, cwd } = session.header;
  if (!env.remote && cwd !== realPath(path.dirname(file))) warnings.push(words.notebookElsewhere(cwd));
  const tagged = named ? 0 : all.filter(({ skip }) => skip).length;
  if (tagged > 0) warnings.push(words.taggedCells(tagged));
  const first = session.submitBatch(specs, caller);
  interruptOnCancel(call, () => session.interrupt(caller, ({ spec }) => spec.batch?.first === first));
  return followCells(call, session, {
    first,
    last: first + specs.length - 1,
    waitS: request.wait_s,
    whole: true,
    warnings,
  });
}
