/** Which state a `restore` means. */
import { fail, problems } from '../../replies/errors/index.js';
import { EMPTY, type Checkpoint } from '../../store/records.js';
import type { Change } from '../events.js';
import type { Activity } from '../readers.js';
import type { SessionState } from '../state.js';
import { checkpointFor, type Timeline } from './timeline.js';

export interface Target {
  state: number;
  /** Absent for the state with no variables. */
  checkpoint?: Checkpoint;
  /** The change that going there undoes, if no checkpoint was named. */
  undoes?: Change;
}

/** The number in "7" or "cell 7". */
export function cellIn(text: string): number | undefined {
  const [, digits] = /^(?:cell\s*)?(\d+)$/i.exec(text) ?? [];
  return digits === undefined ? undefined : Number(digits);
}

/** `given` is a cell's number or a label. With none, it is the state before the last change. */
export function targetOf(timeline: Timeline, given: string | undefined): Target {
  const { checkpoints, undo } = timeline;
  const refuse = (wanted?: Parameters<typeof problems.noCheckpoint>[1]): never =>
    fail(problems.noCheckpoint(checkpoints, wanted));
  if (given === undefined) {
    const { to, change, checkpoint: id } = undo ?? refuse();
    const standing = checkpointFor(timeline, to) ?? refuse({ before: change });
    return { ...targetAt(to, checkpoints.find((each) => each.id === id) ?? standing), undoes: change };
  }
  const label = given.normalize('NFC').trim();
  const cell = cellIn(label);
  if (cell !== undefined) return targetAt(cell, checkpointFor(timeline, cell) ?? refuse({ cell }));
  const checkpoint = checkpoints.find((each) => each.label === label) ?? refuse({ label });
  return { state: checkpoint.after, checkpoint };
}

function targetAt(state: number, checkpoint: Checkpoint | 'empty'): Target {
  return checkpoint === 'empty' ? { state } : { state, checkpoint };
}

/** How a `restore` would name a state. Undefined if no checkpoint stands for it. */
export function wayBackTo(
  timeline: Timeline,
  state: number,
): Pick<Checkpoint, 'after' | 'label'> | undefined {
  const found = checkpointFor(timeline, state);
  return found === 'empty' ? { after: EMPTY } : found;
}

/** Refuses a bare restore that would undo a step of another caller's, which this one has not been told of. */
export function checkOwnUndo({ timeline, cells }: SessionState, by: string, news: Activity[]): void {
  const change = timeline.undo?.change;
  const theirs = news.findLast((entry) => {
    const action = 'action' in entry ? entry.action : undefined;
    if (change?.kind === 'cell') return action?.kind === 'ran' && action.cell === change.cell;
    return change && action?.kind === (change.kind === 'reset' ? 'reset' : 'restored');
  });
  if (!change || !theirs) return;
  const own = cells
    .filter((cell) => cell.by === by && cell.startedAt !== undefined)
    .keySeq()
    .max();
  const base = timeline.bases.get(own ?? EMPTY);
  fail(problems.restoreConflict(change, own, base === undefined ? undefined : wayBackTo(timeline, base)));
}
