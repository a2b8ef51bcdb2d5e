/** Holds automatic checkpoints, in all sessions together, to a share of one core. */

const SHARE = 0.1;
/** How far ahead of that share a session may get, so that a few quick cells can each be undone. */
const CREDIT_MS = 2000;

export class CpuBudget {
  /** By session: until when its past saves have used up its share. */
  private readonly spentUntil = new Map<string, number>();

  /** How long a session's next automatic save must wait. */
  delayMs(session: string): number {
    return Math.max(0, (this.spentUntil.get(session) ?? 0) - CREDIT_MS - performance.now());
  }

  /** The sessions that are over their share divide it, so a large one slows the others but starves none. */
  charge(session: string, seconds: number): void {
    const { spentUntil } = this;
    const now = performance.now();
    const from = Math.max(now, spentUntil.get(session) ?? 0);
    for (const [each, until] of spentUntil) if (until <= now || each === session) spentUntil.delete(each);
    spentUntil.set(session, from + ((seconds * 1000) / SHARE) * (spentUntil.size + 1));
  }
}
