/** Feeds a notebook into a session's queue a cell at a time, so that it takes one place there however long it is. */
import { currentOf, goesOn, planOf } from './batches.js';
import type { SessionState } from './state.js';
import type { SessionStore } from './store.js';

/** Queues the next cell of the notebook whose first cell has this number, if any is left. */
export function feedPlan(store: SessionStore, first: number): void {
  const plan = store.state.plans.find((each) => each.first === first);
  const spec = plan?.specs[plan.next - first];
  if (plan && spec) store.record({ t: 'cell', cell: plan.next, at: Date.now(), by: plan.by, ...spec });
}

/** Cells that were never queued get no record. Their numbers are free again, unless a later cell has a higher one. */
export function dropPlan(store: SessionStore, first: number): void {
  if (store.state.plans.some((plan) => plan.first === first)) store.record({ t: 'unplan', first });
}

/** Skips one cell ahead of its turn, and the notebook goes on without it. False if no notebook holds that number. */
export function dropPlanned(store: SessionStore, cell: number): boolean {
  const plan = planOf(store.state, cell);
  const [spec, at] = [plan?.specs[cell - plan.first], Date.now()];
  if (!plan || !spec) return false;
  const cause = { kind: 'skipped', reason: { kind: 'cancelled' } } as const;
  store.record({ t: 'cell', cell, at, by: plan.by, ...spec });
  store.record({ t: 'end', cell, at, status: 'skipped', durationMs: 0, cause });
  return true;
}

/** A supervisor may have ended between one cell of a notebook and the next. */
export function resumePlans(store: SessionStore): void {
  for (const plan of store.state.plans) {
    const current = currentOf(store.state, plan);
    if (plan.next === plan.first || (current && goesOn(current))) feedPlan(store, plan.first);
    else if (!current || current.outcome) dropPlan(store, plan.first);
  }
}

/** How many cells of notebooks, with numbers below `before`, are still to be queued. */
export function unqueuedIn({ plans }: SessionState, before = Infinity): number {
  return plans
    .filter(({ next }) => next < before)
    .reduce((sum, { first, next, specs }) => sum + first + specs.length - next, 0);
}
