import path from 'node:path';
import * as z from 'zod';
import { isScript } from '../../notebooks/document/document.js';
import type { Runnable } from '../../notebooks/document/types.js';
import { checkReplaceable } from '../../notebooks/user-file.js';
import { fail, problems } from '../../replies/errors/index.js';
import { leftOutInWords } from '../../replies/notebooks.js';
import type { Reply } from '../../replies/pictures.js';
import { cellAnswer } from '../../replies/text.js';
import { warnings as words } from '../../replies/warnings.js';
import type { NotebookPlace } from '../../store/records.js';
import { realPath } from '../../util/files.js';
import { within } from '../../util/time.js';
import type { Call } from '../call.js';
import { admit, interruptOnCancel, specOf } from '../common/admission.js';
import { sessionKey } from '../common/arrivals.js';
import { followCells } from '../common/follow.js';
import { bindingForNotebook } from '../common/notebook-binding.js';
import { Patience } from '../common/patience.js';
import { notebookPlace, untilCurrent, type NotebookFile } from '../common/places.js';
import { sessionName } from '../common/validation.js';
import {
  cellFields,
  newSessionParameter,
  notebookParameters,
  waitParameter,
  type CellResult,
} from '../schemas.js';
import { defineTool, type Fields } from '../tool.js';

const input = {
  session: newSessionParameter,
  path: notebookParameters.path,
  cells: z
    .string()
    .optional()
    .describe(
      'Ids, or numbers among the code cells, e.g. "1-3,7,9-". Default: all not tagged skip-execution.',
    ),
  on_error: z
    .enum(['stop', 'continue'])
    .optional()
    .describe('Default stop, unless the cell is tagged raises-exception.'),
  save_outputs: z.boolean().optional().describe('Store the outputs in the .ipynb.'),
  env: z.string().optional().describe('Env for a new session, as in execute. Default "default".'),
  wait_s: waitParameter,
};

export default defineTool({
  name: 'run_notebook',
  toolset: 'notebook',
  title: 'Run a notebook',
  description: () =>
    "Runs a notebook file's code as cells of a session, with the rights and limits of execute. A new session starts in the file's folder. If it outlasts wait_s, wait follows it to the end.",
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input,
  output: cellFields,
  run: async (call, request) => cellAnswer(await runNotebook(call, request)),
});

async function runNotebook(call: Call, request: Fields<typeof input>): Promise<Reply<CellResult>> {
  const { caller } = call;
  const name = sessionName(request.session);
  const place = notebookPlace(call, name, request.path, request.save_outputs ? 'write' : 'read');
  if (request.save_outputs && isScript(place.file))
    fail(
      problems.badArgument(
        'save_outputs',
        'needs an .ipynb, since a script holds no outputs',
        'leave it out; save_notebook then writes the session as an .ipynb.',
      ),
    );
  if (request.save_outputs) checkReplaceable(place);
  const read = (): Runnable | Promise<Runnable> => call.notebooks.runnable(place, request.cells);
  const runnable = untilCurrent(call, place)?.then(read) ?? read();
  if (!(runnable instanceof Promise)) return submit(call, request, place, runnable);

  const patience = new Patience(caller, request.wait_s);
  const release = call.arrivals.hold(sessionKey(caller, name));
  let reply: Promise<Reply<CellResult>>;
  try {
    const found = (await within(patience.leftMs, runnable)) ?? fail(problems.stillReading(place.file));
    reply = submit(call, { ...request, wait_s: patience.leftWaitS }, place, found);
  } finally {
    release();
  }
  return reply;
}

/** Queues the cells before it returns. */
function submit(
  call: Call,
  request: Fields<typeof input>,
  notebook: NotebookFile,
  runnable: Runnable,
): Promise<Reply<CellResult>> {
  const { caller } = call;
  const { of, ...place } = notebook;
  const { file } = place;
  const name = sessionName(request.session);
  const { binding, language, warning } = bindingForNotebook(call, name, request.env, notebook, runnable);
  const specs = runnable.cells.map(({ index, code, mayRaise, above, below }) => {
    const goesOn: NotebookPlace['goesOn'] = mayRaise
      ? 'tagged'
      : request.on_error === 'continue'
        ? 'asked'
        : undefined;
    return { place: { file, index, goesOn }, spec: specOf(caller, { code, above, below }, language) };
  });
  const leftOut = leftOutInWords(runnable);
  if (specs.length === 0) fail(problems.nothingToRun(file, leftOut));

  const { session, warnings } = admit(call, name, binding);
  const { env, cwd } = session.header;
  if (!env.remote && cwd !== (of?.cwd ?? realPath(path.dirname(file))))
    warnings.push(words.notebookElsewhere(cwd));
  const save = request.save_outputs ? { place, version: runnable.version } : undefined;
  const first = session.submitBatch(specs, caller, save);
  interruptOnCancel(call, () => session.interrupt(caller, ({ spec }) => spec.batch?.first === first));
  return followCells(call, session, {
    first,
    last: first + specs.length - 1,
    waitS: request.wait_s,
    whole: true,
    warnings: [...warnings, warning, leftOut],
  });
}
