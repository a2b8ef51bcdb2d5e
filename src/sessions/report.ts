/** Builds the reply about a cell, within the caller's limits. */
import path from 'node:path';
import type { Caller } from '../core/caller.js';
import type { Problem } from '../core/errors.js';
import { fit, sizeOf } from '../outputs/fit.js';
import { plain } from '../outputs/screen.js';
import { clip } from '../outputs/text.js';
import type { Entry } from '../outputs/types.js';
import type { CellOutput } from '../store/cell-output.js';
import type { Cell } from './cell.js';
import { batchHint, hintFor, mentionOthers, statusOf, takeNotices, withBestHint } from './notices.js';
import { attachPictures, type Wanted } from './pictures.js';
import type { CellReply, CellResult, Output } from './results.js';
import type { Session } from './session.js';
import { MOST_FILES } from './written.js';

export interface ReportOptions {
  /** All of the cell's output, and not only what is new. */
  whole: boolean;
  warnings?: (string | Promise<string | undefined>)[];
  hint?: string;
  signal?: AbortSignal;
  /** Cells that were sent together with it: those that have succeeded, and those behind it. */
  before?: Cell[];
  after?: Cell[];
}

interface Source {
  cell: Cell;
  output: CellOutput;
  entries: Entry[];
}

interface Body {
  outputs: Output[];
  error?: Problem;
  wanted: Wanted[];
  cut: Map<Source, number>;
}

/** Any more cells with late output wait for the next reply. */
const MOST_LATE_CELLS = 4;
/** Of a notebook's earlier cells, only the last with output are shown. */
const CHARS_PER_EARLIER_CELL = 800;
const MOST_PROMPT_CHARS = 2000;
/** For the envelope, and for notes added to images' texts. */
const ENVELOPE_BYTES = 6000;

export async function report(
  session: Session,
  cell: Cell,
  caller: Caller,
  options: ReportOptions,
): Promise<CellReply> {
  const { ledger, header } = session;
  const ranMs = (): number =>
    cell.outcome?.durationMs ?? (cell.startedAt === undefined ? 0 : Date.now() - cell.startedAt);
  // Nothing is awaited from here until the output is marked as read.
  const told = await Promise.all(
    [...(options.warnings ?? []), session.tenancy?.memory?.warning(ranMs())].map(async (each) => each),
  );
  options.signal?.throwIfAborted();
  const forModel = caller.kind === 'model';
  const sourceOf = (each: Cell, whole: boolean): Source => {
    const output = ledger.outputOf(each);
    return {
      cell: each,
      output,
      entries: withoutFinalError(whole ? output.entries() : output.unreadEntries(), each),
    };
  };
  const lateCells = forModel
    ? [...ledger.open].filter((each) => each !== cell && each.reported && each.waiters === 0)
    : [];
  const late = lateCells.slice(0, MOST_LATE_CELLS).map((each) => sourceOf(each, false));
  const own = sourceOf(cell, options.whole);
  const { before = [], after = [] } = options;
  const printed = before.filter((each) => each.spans.length > 0);
  const hidden = printed.slice(0, -Math.ceil(caller.options.maxOutputChars / CHARS_PER_EARLIER_CELL));
  late.push(...printed.slice(hidden.length).map((each) => sourceOf(each, options.whole)));

  const { maxOutputChars, maxReplyBytes } = caller.options;
  // Text is sent twice, as a block and as structured content.
  const bytesOf = ({ outputs, error }: Body): number =>
    2 * Buffer.byteLength(JSON.stringify([outputs, error]));
  const failure = cell.outcome?.error && withBestHint(cell.outcome.error, session, caller);
  const error = failure && cell.reported && !options.whole ? { ...failure, traceback: undefined } : failure;
  let body = compose(own, late, error, maxOutputChars);
  for (let chars = maxOutputChars; chars > 200 && bytesOf(body) > maxReplyBytes / 2;) {
    chars = Math.floor(chars / 1.5);
    body = compose(own, late, error, chars);
  }

  const warnings = [
    ...told.filter((text) => text !== undefined),
    ...takeNotices(session, caller),
    ...(forModel ? mentionOthers(session, cell, [...before, ...after]) : []),
  ];
  if (hidden.length > 0)
    warnings.push(
      `The output of cells up to ${hidden.at(-1)?.number ?? 0} is left out; read_history has it.`,
    );
  for (const { output } of body.cut.keys()) {
    const trouble = output.syncTranscript();
    if (trouble) warnings.push(`The full output could not be saved (${trouble}).`);
  }
  const { prompt } = cell;
  const written = [...before, cell].flatMap((each) => each.outcome?.files ?? []);
  const files = [...new Map(written.map((file) => [file.path, file])).values()];
  const moreFiles = [...before, cell].reduce(
    (sum, each) => sum + (each.outcome?.moreFiles ?? 0),
    Math.max(0, files.length - MOST_FILES),
  );
  const [firstCut] = body.cut.has(own) ? [own] : body.cut.keys();
  const result: CellResult = {
    session: header.name,
    env: header.env.name,
    cell: cell.number,
    status: statusOf(cell),
    duration_ms: ranMs(),
    outputs: body.outputs,
    error: body.error,
    warning: warnings.join(' ') || undefined,
    hint: options.hint ?? hintFor(session, cell) ?? batchHint(cell, after),
    prompt: prompt && clip(plain(prompt.text), MOST_PROMPT_CHARS).text,
    truncated: firstCut && {
      omitted_chars: [...body.cut.values()].reduce((a, b) => a + b),
      path: firstCut.output.transcriptFile,
    },
    secret: prompt?.password || undefined,
    files: files.length > 0 ? files.slice(0, MOST_FILES) : undefined,
    more_files: moreFiles || undefined,
    source: cell.spec.batch && { path: cell.spec.batch.file, code_cell: cell.spec.batch.index },
  };
  if (!forModel) return { result, pictures: [] };

  const carried = [own, ...late].filter(
    (source) => source.cell.unread || (source.cell.outcome && !source.cell.reported),
  );
  for (const source of carried) source.output.markRead(source.cell.outcome !== undefined);
  for (const each of [...before, ...after])
    if (each.outcome && !each.reported) ledger.outputOf(each).markRead(true);
  if (body.wanted.length === 0) return { result, pictures: [] };
  const room = maxReplyBytes - 2 * Buffer.byteLength(JSON.stringify(result)) - ENVELOPE_BYTES;
  const pictures = await attachPictures(body.wanted, caller.options, room);
  if (options.signal?.aborted) for (const source of carried) ledger.outputOf(source.cell).markUnread();
  return { result, pictures };
}

/** The exception that ended a cell is told in `error`, and not again among the outputs. */
function withoutFinalError(entries: Entry[], cell: Cell): Entry[] {
  const last =
    cell.outcome?.error?.traceback &&
    cell.outcome.status !== 'died' &&
    entries.findLast((entry) => entry.kind === 'error');
  return last ? entries.filter((entry) => entry !== last) : entries;
}

/** The error gets its room first, then the cell's own output, then late output. */
function compose(own: Source, late: Source[], error: Problem | undefined, budget: number): Body {
  const body: Body = { outputs: [], wanted: [], cut: new Map() };
  const sizeIn = ({ entries, output }: Source): number => sizeOf(entries, output.transcriptFile);
  if (error) {
    const room = Math.floor(Math.max(budget / 3, Math.min(budget / 2, budget - sizeIn(own))));
    const traceback =
      error.traceback === undefined ? undefined : clip(error.traceback, room, own.output.transcriptFile);
    body.error = { ...error, traceback: traceback?.text };
    budget -= traceback?.text.length ?? 0;
    if (traceback?.omitted) body.cut.set(own, traceback.omitted);
  }
  const lateShare = Math.floor(Math.max(budget / 4, budget - sizeIn(own)) / Math.max(late.length, 1));
  for (const source of [...late, own]) {
    const { pieces, omitted } = fit(
      source.entries,
      source === own ? budget : lateShare,
      source.output.transcriptFile,
    );
    if (omitted > 0) body.cut.set(source, omitted + (body.cut.get(source) ?? 0));
    for (const { type, text, display } of pieces) {
      const inFolder = (file: string): string => path.join(source.output.folder, file);
      const output: Output = {
        type,
        text,
        mime: display?.mime,
        path: display?.file && inFolder(display.file),
        cell: source === own ? undefined : source.cell.number,
      };
      body.outputs.push(output);
      if (display?.image) body.wanted.push({ output, file: inFolder(display.image) });
      budget -= text.length;
    }
  }
  return body;
}
