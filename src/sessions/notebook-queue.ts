/** Feeds a notebook into a session's queue a cell at a time, so that it takes one place there however long it is. */
import type { Plan, SkipReason } from './events.js';
import { currentOf, planOf } from './batches.js';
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
  for (let cell = plan.next; cell < first + plan.specs.length; cell += 1)
    if (!store.state.cells.has(cell)) recordSkipped(store, plan, cell, reason);
}

/** Skips one cell ahead of its turn, and the notebook goes on without it. False if no notebook holds that number. */
export function dropPlanned(store: SessionStore, cell: number): boolean {
  const plan = planOf(store.state, cell);
  if (plan) recordSkipped(store, plan, cell, { kind: 'cancelled' });
  return plan !== undefined;
}

function recordSkipped(
  store: SessionStore,
  { first, specs, by }: Plan,
  cell: number,
  reason: SkipReason,
): void {
  const [spec, at] = [specs[cell - first], Date.now()];
  if (!spec) return;
  store.record({ t: 'cell', cell, at, by, ...spec });
  store.record({ t: 'end', cell, at, status: 'skipped', durationMs: 0, cause: { kind: 'skipped', reason } });
}

/** A supervisor may have ended between one cell of a notebook and the next. */
export function resumePlans(store: SessionStore): void {
  for (const plan of store.state.plans) {
    const current = currentOf(store.state, plan);
    const status = plan.next === plan.first ? 'ok' : current ? current.outcome?.status : 'skipped';
    if (status === 'ok') feedPlan(store, plan.first);
    else if (status)
      dropPlan(store, plan.first, { kind: 'afterCell', cell: current?.number ?? plan.first, status });
  }
}

/** How many cells of notebooks, with numbers below `before`, are still to be queued. */
export function unqueuedIn({ plans }: SessionState, before = Infinity): number {
  return plans
    .filter(({ next }) => next < before)
    .reduce((sum, { first, next, specs }) => sum + first + specs.length - next, 0);
}
