/** Feeds a notebook into a session's queue a cell at a time, so that it takes one place there however long it is. */
import type { SkipReason } from './events.js';
import type { SessionState } from './state.js';
import type { SessionStore } from './store.js';

/** Queues the next cell of the notebook whose first cell has this number, if any is left. */
export function feedPlan(store: SessionStore, first: number): void {
  const plan = store.state.plans.find((each) => each.first === first);
  const spec = plan?.specs[plan.next - first];
  if (plan && spec) store.record({ t: 'cell', cell: plan.next, at: Date.now(), by: plan.by, ...spec });
}

/** Cells that were never queued give their numbers back. If a later cell has a higher one, they count as skipped. */
export function dropPlan(store: SessionStore, first: number, reason: SkipReason): void {
  const plan = store.state.plans.find((each) => each.first === first);
  if (!plan) return;
  store.record({ t: 'unplan', first });
  if (store.state.lastNumber < plan.next) return;
  for (const [step, spec] of plan.specs.slice(plan.next - first).entries()) {
    const [cell, at] = [plan.next + step, Date.now()];
    store.record({ t: 'cell', cell, at, by: plan.by, ...spec });
    store.record({
      t: 'end',
      cell,
      at,
      status: 'skipped',
      durationMs: 0,
      cause: { kind: 'skipped', reason },
    });
  }
}

/** A supervisor may have ended between one cell of a notebook and the next. */
export function resumePlans(store: SessionStore): void {
  for (const { first, next } of store.state.plans) {
    const status = next === first ? 'ok' : store.state.cells.get(next - 1)?.outcome?.status;
    if (status === 'ok') feedPlan(store, first);
    else if (status) dropPlan(store, first, { kind: 'afterCell', cell: next - 1, status });
  }
}

/** How many cells of notebooks, with numbers below `before`, are still to be queued. */
export function unqueuedIn({ plans }: SessionState, before = Infinity): number {
  return plans
    .filter(({ next }) => next < before)
    .reduce((sum, { first, next, specs }) => sum + first + specs.length - next, 0);
}
