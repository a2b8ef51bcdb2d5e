/** Questions about the cells of a notebook or a rerun, which are sent together and queued one by one. */
import { cellsBetween, type Cell, type SessionState } from './state.js';

/** The notebook that holds this number for a cell that is not queued yet. */
export function planOf(
  { plans, cells }: SessionState,
  cell: number,
): SessionState['plans'][number] | undefined {
  return cells.has(cell)
    ? undefined
    : plans.find(({ first, next, specs }) => next <= cell && cell < first + specs.length);
}

/** The latest cell of a notebook to have had its turn in the queue. */
export function currentOf(
  state: SessionState,
  { first, next }: SessionState['plans'][number],
): Cell | undefined {
  return cellsBetween(state, first, next - 1).findLast(({ outcome }) => outcome?.status !== 'skipped');
}

/** The last number of the notebook that a cell came from; its own, if it came alone. */
export function batchEnd({ number, spec: { batch } }: Cell): number {
  return batch ? batch.first + batch.size - 1 : number;
}

/** The next cell of the same notebook, once it is queued. */
export function nextInBatch({ cells }: SessionState, { number, spec: { batch } }: Cell): Cell | undefined {
  const next = cells.get(number + 1);
  return batch && next?.spec.batch?.first === batch.first ? next : undefined;
}

/** Whether the notebook that a cell came from has a later cell that was not skipped. */
export function wentOnAfter(state: SessionState, cell: Cell): boolean {
  let next = nextInBatch(state, cell);
  while (next?.outcome?.status === 'skipped') next = nextInBatch(state, next);
  return next !== undefined;
}

/** Whether its notebook goes on after it: it succeeded, or raised where that is allowed. */
export function goesOn({ spec, outcome }: Pick<Cell, 'spec' | 'outcome'>): boolean {
  return (
    outcome?.status === 'ok' || (outcome?.cause?.kind === 'exception' && spec.batch?.goesOn !== undefined)
  );
}

/** Those that have been queued, of the notebook whose first cell has this number. */
export function cellsOfBatch(state: SessionState, first: number): Cell[] {
  const cell = state.cells.get(first);
  return cellsBetween(state, first, cell ? batchEnd(cell) : first).filter(
    ({ spec }) => spec.batch?.first === first,
  );
}

export function isOver({ plans, unfinished, cells }: SessionState, first: number): boolean {
  return (
    plans.every((plan) => plan.first !== first) &&
    unfinished.every((cell) => cells.get(cell)?.spec.batch?.first !== first)
  );
}
