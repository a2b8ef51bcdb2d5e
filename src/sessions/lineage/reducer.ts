/** The part of a session's state that lineage adds to its cells' effects. */
import type { Effects, Settled, Write } from '../../kernel/effects.js';
import type { SessionEvent } from '../events.js';
import type { SessionState } from '../state.js';

export function reduceLineage(state: SessionState, event: SessionEvent): Partial<SessionState> | undefined {
  const { inherited, lineageRevision } = state;
  switch (event.t) {
    case 'inherit':
      return { inherited: inherited.push(event.step), lineageRevision: lineageRevision + 1 };
    case 'settle':
      return { cells: settled(state.cells, event.settled), lineageRevision: lineageRevision + 1 };
    default:
      return undefined;
  }
}

/** A change becomes a fact only if one cell alone can have made it. */
function settled(before: SessionState['cells'], findings: Settled): SessionState['cells'] {
  let cells = before;
  for (const { name, cells: numbers, changed } of findings) {
    if (changed && numbers.length > 1) continue;
    const amend = (write: Write): Write[] => {
      if (write.name !== name || write.how !== 'assumed') return [write];
      if (changed) return [{ ...write, how: 'changed' }];
      return write.conditional ? [{ ...write, how: 'possible' }] : [];
    };
    for (const number of numbers) {
      const cell = cells.get(number);
      const effects: Effects | undefined = cell?.effects;
      if (cell && effects)
        cells = cells.set(number, {
          ...cell,
          effects: { ...effects, writes: effects.writes?.flatMap(amend) },
        });
    }
  }
  return cells;
}
