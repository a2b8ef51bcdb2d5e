/** What a session saw code read and change, for finding the cells of a file that depend on others. */
import { isFact, isResult } from '../sessions/lineage/step.js';
import { cellsBetween } from '../sessions/state.js';
import type { History } from '../sessions/store.js';
import { digestOf } from './document/ids.js';
import type { Observed } from './document/types.js';

/** Only so many of the latest cells are looked at. */
const MAX_CELLS = 1000;

export function observedIn(history: History | undefined): Observed {
  const observed: Observed = new Map();
  const cells = history ? cellsBetween(history.state, Math.max(1, history.state.lastNumber - MAX_CELLS)) : [];
  for (const { spec, effects: { reads = [], writes = [] } = {}, outcome } of cells) {
    if (outcome?.status !== 'ok') continue;
    const facts = writes.filter(isFact).map(({ name }) => name);
    observed.set(digestOf('code', spec.code), { reads, writes: facts.filter((name) => !isResult(name)) });
  }
  return observed;
}
