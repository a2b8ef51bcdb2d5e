/** Builds the reply about a cell, within the caller's limits. */
import type { Caller } from '../config/caller.js';
import { plain } from '../outputs/screen.js';
import { clip } from '../outputs/text.js';
import { compose, roomForPictures, sourceOf, withinReply } from './body.js';
import type { Cell } from './cell.js';
import { batchHint, hintFor, mentionOthers, statusOf, takeNotices, withBestHint } from './notices.js';
import { attachPictures } from './pictures.js';
import type { CellReply, CellResult } from './results.js';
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

/** Any more cells with late output wait for the next reply. */
const MOST_LATE_CELLS = 4;
/** Of a notebook's earlier cells, only the last with output are shown. */
const CHARS_PER_EARLIER_CELL = 800;
const MOST_PROMPT_CHARS = 2000;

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
  const lateCells = forModel
    ? [...ledger.open].filter((each) => each !== cell && each.reported && each.waiters === 0)
    : [];
  const late = lateCells.slice(0, MOST_LATE_CELLS).map((each) => sourceOf(ledger, each, false));
  const own = sourceOf(ledger, cell, options.whole);
  const { before = [], after = [] } = options;
  const printed = before.filter((each) => each.spans.length > 0);
  const hidden = printed.slice(0, -Math.ceil(caller.options.maxOutputChars / CHARS_PER_EARLIER_CELL));
  late.push(...printed.slice(hidden.length).map((each) => sourceOf(ledger, each, options.whole)));

  const failure = cell.outcome?.error && withBestHint(cell.outcome.error, header, caller);
  const error = failure && cell.reported && !options.whole ? { ...failure, traceback: undefined } : failure;
  const body = withinReply(
    caller.options,
    (chars) => compose(own, late, error, chars),
    (made) => [made.outputs, made.error],
  );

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
  const pictures = await attachPictures(body.wanted, caller.options, roomForPictures(caller.options, result));
  if (options.signal?.aborted) for (const source of carried) ledger.outputOf(source.cell).markUnread();
  return { result, pictures };
}
