/** Which automatic checkpoints may go, and when: pure functions of a timeline. */
import type { Checkpoint } from '../../store/records.js';
import { checkpointFor, checkpointsLeadingTo, type Timeline } from './timeline.js';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
/** One goes at the first of these ages at which a later one falls in the same period. */
const THINNING = [
  { periodMs: HOUR_MS, ageMs: DAY_MS },
  { periodMs: DAY_MS, ageMs: 7 * DAY_MS },
];
const MAX_AGE_MS = 30 * DAY_MS;

export interface Expendable {
  id: string;
  /** When it goes, even with room to spare. */
  expiresAt: number;
}

/** Oldest first. They are all but the labelled ones, the latest, and the one that a recovery would load. */
export function expendableIn(timeline: Timeline): Expendable[] {
  const { checkpoints, undo, now } = timeline;
  if (checkpoints.length < 2) return [];
  const byAge = checkpoints.toSorted((a, b) => a.at - b.at);
  const kept = [byAge.at(-1), checkpointsLeadingTo(timeline, now)[0]];
  const undoId = undo && (undo.checkpoint ?? idOf(checkpointFor(timeline, undo.to)));
  return byAge.flatMap((checkpoint, index) => {
    const { id, at, label } = checkpoint;
    if (label !== undefined || kept.includes(checkpoint)) return [];
    return { id, expiresAt: at + (id === undoId ? MAX_AGE_MS : lifeOf(checkpoint, byAge[index + 1])) };
  });
}

function idOf(checkpoint: Checkpoint | 'empty' | undefined): string | undefined {
  return typeof checkpoint === 'object' ? checkpoint.id : undefined;
}

function lifeOf({ at }: Checkpoint, next: Checkpoint | undefined): number {
  const sharesPeriod = ({ periodMs }: (typeof THINNING)[number]): boolean =>
    next !== undefined && Math.floor(at / periodMs) === Math.floor(next.at / periodMs);
  return THINNING.find(sharesPeriod)?.ageMs ?? MAX_AGE_MS;
}

/** When the first of them expires. Undefined if none may go. */
export function firstExpiryIn(timeline: Timeline): number | undefined {
  const times = expendableIn(timeline).map(({ expiresAt }) => expiresAt);
  return times.length > 0 ? Math.min(...times) : undefined;
}
