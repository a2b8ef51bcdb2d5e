/** Holds automatic checkpoints, in all sessions together, to a share of one core. */

const SHARE = 0.1;
/** How far ahead of that share a session may get, so that a burst of cells can each be undone. */
const CREDIT_MS = { small: 20_000, large: 60_000 };

/** Each has a share of its own, so that saving a large variable does not put off the small saves after it. */
export type SaveSize = 'small' | 'large';

export class CpuBudget {
  /** By session: until when its past saves have used up its share. */
  private readonly spentUntil = { small: new Map<string, number>(), large: new Map<string, number>() };

  /** How long a session's next automatic save must wait. */
  delayMs(session: string, size: SaveSize): number {
    return Math.max(0, (this.spentUntil[size].get(session) ?? 0) - CREDIT_MS[size] - performance.now());
  }

  /** The sessions that are over their share divide it, so a large one slows the others but starves none. */
  charge(session: string, size: SaveSize, seconds: number): void {
    const spentUntil = this.spentUntil[size];
    const now = performance.now();
    const from = Math.max(now, spentUntil.get(session) ?? 0);
    for (const [each, until] of spentUntil) if (until <= now || each === session) spentUntil.delete(each);
    spentUntil.set(session, from + ((seconds * 1000) / SHARE) * (spentUntil.size + 1));
  }
}
