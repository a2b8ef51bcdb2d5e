/** How long a call waits for what must come before its work: a session's recovery, or the reading of a notebook. */
import type { Caller } from '../../config/caller.js';
import { WAIT_S } from '../../config/settings.js';

/** A call whose patience ends is refused, so a shorter `wait_s` still gets this long. */
const MIN_PATIENCE_S = 5;

export class Patience {
  private readonly began = performance.now();
  private readonly waitS: number;

  constructor({ kind }: Caller, waitS: unknown) {
    this.waitS = typeof waitS === 'number' ? waitS : kind === 'person' ? Infinity : WAIT_S.initial;
  }

  get leftMs(): number {
    const seconds = this.waitS === Infinity ? WAIT_S.initial : Math.max(this.waitS, MIN_PATIENCE_S);
    return Math.max(0, seconds * 1000 - (performance.now() - this.began));
  }

  /** What remains of `wait_s` for the work itself. Undefined if there is no limit. */
  get leftWaitS(): number | undefined {
    if (this.waitS === Infinity) return undefined;
    return Math.max(0, this.waitS - (performance.now() - this.began) / 1000);
  }
}
