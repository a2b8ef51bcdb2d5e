/** Fits cells' output and error into a share of a reply. */
import path from 'node:path';
import type { Output } from '../api/schemas.js';
import type { Limits } from '../config/settings.js';
import { fit, sizeOf } from '../outputs/fit.js';
import { clip } from '../outputs/text.js';
import type { CellEntries } from '../sessions/inbox.js';
import type { Problem } from './errors/index.js';
import type { Wanted } from './pictures.js';

export interface Body {
  outputs: Output[];
  error?: Problem;
  wanted: Wanted[];
  cut: Map<CellEntries, number>;
}

/** For the envelope, and for notes added to images' texts. */
const ENVELOPE_BYTES = 6000;

/** Text is sent twice, as a block and as structured content. */
function bytesTaken(value: unknown): number {
  return 2 * Buffer.byteLength(JSON.stringify(value));
}

/** Calls `make` with fewer characters until its text leaves half of the reply for images. */
export function withinReply<Made>(
  { maxOutputChars, maxReplyBytes }: Limits,
  make: (chars: number) => Made,
  text: (made: Made) => unknown,
): Made {
  let made = make(maxOutputChars);
  for (let chars = maxOutputChars; chars > 200 && bytesTaken(text(made)) > maxReplyBytes / 2;) {
    chars = Math.floor(chars / 1.5);
    made = make(chars);
  }
  return made;
}

export function roomForPictures({ maxReplyBytes }: Limits, result: object): number {
  return maxReplyBytes - bytesTaken(result) - ENVELOPE_BYTES;
}

/** The exception that ended a cell is told in `error`, and not again among the outputs. */
export function withoutFinalError(source: CellEntries): CellEntries {
  const { status, traceback, cause } = source.cell.outcome ?? {};
  const isTold = status !== 'died' && (traceback || (cause?.kind === 'error' && cause.problem.traceback));
  const last = isTold && source.entries.findLast((entry) => entry.kind === 'error');
  return last ? { ...source, entries: source.entries.filter((entry) => entry !== last) } : source;
}

/** The error gets its room first, then the cell's own output, then late output. */
export function compose(
  own: CellEntries,
  late: CellEntries[],
  error: Problem | undefined,
  budget: number,
): Body {
  const body: Body = { outputs: [], wanted: [], cut: new Map() };
  const sizeIn = ({ entries, output }: CellEntries): number => sizeOf(entries, output.transcriptFile);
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
      // Such as a library's loader, the place that it keeps for a plot, or an empty widget.
      if (display && text === '' && !display.file) continue;
      const inFolder = (file: string): string => path.join(source.output.folder, file);
      const output: Output = {
        type,
        text,
        mime: display?.mime,
        path: display?.file && inFolder(display.file),
        cell: source === own ? undefined : source.cell.number,
      };
      body.outputs.push(output);
      if (display?.image)
        body.wanted.push({ output, cell: source.cell.number, file: inFolder(display.image) });
      budget -= text.length;
    }
  }
  return body;
}
