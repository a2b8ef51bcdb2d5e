/** What a session has lost in loads and not made again: pure functions of its state. */
import { Map } from 'immutable';
import type { Effects } from '../../kernel/effects.js';
import type { Checkpoint, Missing } from '../../store/records.js';
import { isFact, isVariable } from '../lineage/step.js';
import type { Lost, SessionEvent } from '../events.js';
import type { SessionState } from '../state.js';

const DEFINITIONS = ['module', 'function', 'type', 'builtin_function_or_method'];
const MAX_BESIDE = 20;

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

/** Adds the ways back to what a load lacks. A change of a cell that was undone is no loss. */
export function describeLost(
  { cells, timeline }: SessionState,
  missing: Missing[],
  earlier: Checkpoint[],
): Lost[] {
  const names = new Set(missing.map(({ name }) => name));
  const described = new Set<number>();
  const besideOf = (cell: number): string[] => {
    const writes = cells.get(cell)?.effects?.writes ?? [];
    const data = writes.filter((write) => isFact(write) && !DEFINITIONS.includes(write.kind ?? ''));
    return data
      .map(({ name }) => name)
      .filter((name) => isVariable(name) && !names.has(name))
      .slice(0, MAX_BESIDE);
  };
  return missing
    .filter((each) => !each.cells?.every((cell) => timeline.undone.has(cell)))
    .map((each) => {
      const older = earlier.find(({ id }) => id === each.older);
      // The first of a cell's has them, so that a journal has them once.
      const beside = each.cell && !described.has(each.cell) ? besideOf(each.cell) : [];
      described.add(each.cell ?? 0);
      return {
        ...each,
        olderAt: older && { after: older.after, label: older.label },
        beside: beside.length > 0 ? beside : undefined,
      };
    });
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
