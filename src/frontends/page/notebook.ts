/** A range of a session's cells for the page, which asks again and again for what has changed. */
import { randomBytes } from 'node:crypto';
import type { Cell } from '../../sessions/cell.js';
import type { Ledger } from '../../sessions/ledger.js';
import { statusOf } from '../../sessions/notices.js';
import type { CellView, NotebookView } from './shapes.js';

/** Another supervisor's revisions mean nothing to this one. */
const EPOCH = randomBytes(4).toString('hex');
const LATEST_CELLS = 40;
const MOST_CELLS = 200;

function viewOf(ledger: Ledger, cell: Cell): CellView {
  const { number, spec, outcome, startedAt, prompt, marks } = cell;
  const error = outcome?.error?.code === 'exception' ? undefined : outcome?.error;
  return {
    number,
    code: spec.code,
    status: statusOf(cell),
    startedAt,
    durationMs: outcome?.durationMs,
    entries: ledger.outputOf(cell).entries(),
    error,
    prompt,
    marks,
  };
}

/** With no `from` it starts near the end, and with no `to` it follows the end. */
export function notebookView(
  ledger: Ledger,
  query: Partial<Record<'from' | 'to' | 'since', string>>,
): NotebookView {
  const { lastNumber: total, timeline } = ledger;
  const to = Math.min(Number(query.to) || total, total);
  const from = Math.max(Number(query.from) || to - LATEST_CELLS + 1, to - MOST_CELLS + 1, 1);
  const [epoch, revision] = query.since?.split('.') ?? [];
  const since = epoch === EPOCH ? Number(revision) : -1;
  const cells = Array.from(
    { length: to - from + 1 },
    (_, step) => ledger.cells.get(from + step) ?? [],
  ).flat();
  return {
    revision: `${EPOCH}.${ledger.revision}`,
    total,
    from,
    cells: cells.filter((cell) => cell.revision > since).map((cell) => viewOf(ledger, cell)),
    checkpoints: timeline.checkpoints.map(({ id, after, label, at, variables, bytes }) => ({
      id,
      cell: after,
      label,
      at,
      variables,
      bytes,
    })),
    undo: timeline.undo?.what,
  };
}
