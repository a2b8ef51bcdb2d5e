/** What a session has lost in loads and not made again: a pure reducer. */
import { Map } from 'immutable';
import type { Effects } from '../../kernel/effects.js';
import type { Lost, SessionEvent } from '../events.js';
import type { SessionState } from '../state.js';

export interface Losses {
  readonly now: readonly Lost[];
  /** By cell: what was still lost when it ended. Its checkpoint knows nothing of those. */
  readonly after: Map<number, readonly Lost[]>;
}

export function initialLosses(): Losses {
  return { now: [], after: Map() };
}

export function reduceLosses({ losses, timeline, cells }: SessionState, event: SessionEvent): Losses {
  const { now, after } = losses;
  if (event.t === 'stop' && event.why === 'reset') return { now: [], after };
  if (event.t === 'loaded' && event.done && timeline.loading) {
    const missing = event.missing ?? [];
    const names = new Set(missing.map(({ name }) => name));
    const earlier = after.get(timeline.loading.after) ?? [];
    return { now: [...earlier.filter(({ name }) => !names.has(name)), ...missing], after };
  }
  if (event.t !== 'end' || now.length === 0) return losses;
  const repeated = event.status === 'ok' ? cells.get(event.cell)?.spec.rerunOf : undefined;
  const left = withoutRemade(now, event.effects, repeated);
  return { now: left, after: left.length > 0 ? after.set(event.cell, left) : after };
}

function withoutRemade(
  lost: readonly Lost[],
  effects: Effects | undefined,
  repeated?: number,
): readonly Lost[] {
  const bound = (effects?.writes ?? []).filter(({ how }) => how === 'bound').map(({ name }) => name);
  const remade = new Set([...bound, ...(effects?.modules ?? [])]);
  const isRemade = ({ name, of, cell }: Lost): boolean =>
    remade.has(of ?? name) || (repeated !== undefined && cell === repeated);
  return lost.some(isRemade) ? lost.filter((each) => !isRemade(each)) : lost;
}
