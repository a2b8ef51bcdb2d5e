/** Has a worker compare a cell's output with that of its replay. Standard error does not count. */
import path from 'node:path';
import type { Entry } from '../../outputs/types.js';
import type { Mismatch, OutputKind } from '../../render/compare.js';
import type { JobOutcome } from '../../render/failure.js';
import { joined, type Piece } from '../../render/pieces.js';
import type { WorkerPool } from '../../render/pool.js';
import type { CellOutput } from '../../store/cell-output.js';
import { bestForm, formOf } from './forms.js';

export async function compareCell(
  workers: WorkerPool,
  session: string,
  outputs: [original: CellOutput, replayed: CellOutput],
  isTimed: boolean,
): Promise<JobOutcome<Mismatch | undefined>> {
  const isLong = outputs.some((output) => output.entries().some(({ kind }) => kind === 'gap'));
  const [was = [], now = []] = outputs.map(isLong ? piecesOfLong : piecesOf);
  // Most outputs are short texts that match, and need no worker.
  if (was.every((piece) => 'text' in piece) && JSON.stringify(was) === JSON.stringify(now))
    return { result: undefined };
  const { open, sizes } = joined([...was, ...now]);
  const folders = outputs.map(({ folder }) => folder);
  return workers.run(session, 'compare', open, { pieces: sizes, originals: was.length, isTimed, folders });
}

function piecesOf(output: CellOutput): Piece<OutputKind>[] {
  return output.entries().flatMap((entry) => piecesIn(entry, output.folder));
}

/** The middle of a long output is only in its file. */
function piecesOfLong(output: CellOutput): Piece<OutputKind>[] {
  output.syncTranscript();
  const pictures = piecesOf(output).filter(({ kind }) => kind === 'picture');
  return [{ kind: 'text', file: output.transcriptFile }, ...pictures];
}

function piecesIn(entry: Entry, folder: string): Piece<OutputKind>[] {
  if (entry.kind === 'stream' && entry.name === 'stdout') return [{ kind: 'text', text: entry.text }];
  // A replay runs as a script does, and so shows no exit as an error.
  if (entry.kind === 'error' && entry.name !== 'SystemExit')
    return [{ kind: 'text', text: `${entry.name}: ${entry.value}\n` }];
  if (entry.kind !== 'display') return [];
  const { display } = entry;
  const { text, clipped, file, mime, forms } = display;
  // A picture that a worker drew may be of a sample, so its chart is compared.
  const form = bestForm(display.drawn ? { ...display, image: undefined } : display, folder);
  if (form?.kind === 'picture') return [{ ...form, kind: 'picture' }];
  const plain: Piece<OutputKind> = clipped
    ? { kind: 'text', file: path.join(folder, clipped.file) }
    : { kind: 'text', text };
  const end: Piece<OutputKind> = { kind: 'text', text: '\n' };
  if (form?.kind === 'html')
    return [plain, end, { ...form, kind: file && mime === 'text/html' ? 'page' : 'html' }];
  if (form) return [{ ...form, kind: 'text' }, end];
  // A chart for a viewer's extension has only a placeholder as its text. A widget's data is only its id.
  const data = Object.keys(forms).filter((each) => each.endsWith('json') && !each.includes('.widget-'));
  return [plain, end, ...data.flatMap((each) => formOf<OutputKind>(display, each, folder, 'page') ?? [])];
}
