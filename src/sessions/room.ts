/** Keeps the live kernels within their limit, by hibernating the least recently used. */
import type { Caller } from '../config/caller.js';
import { fail, problems } from '../replies/errors/index.js';
import { count } from '../util/format.js';
import { hibernate, mayHibernate } from './hibernation.js';
import type { Session } from './session.js';

export class Room {
  /** Sessions whose start waits for a place. */
  private readonly waiting = new Set<Session>();
  private turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly sessions: () => Session[]) {}

  get kernelCount(): number {
    return this.sessions().filter((session) => session.slot.state.is !== 'stopped').length;
  }

  /** Refuses at once if there is no place for one more kernel, and none can be made. */
  check(caller: Caller): void {
    const over = this.kernelCount + 1 - caller.options.maxKernels;
    if (over > 0 && this.sessions().filter(mayHibernate).length < over) this.refuse(caller);
  }

  /** Resolves when a session that is starting may have its kernel. */
  async make(caller: Caller, session: Session): Promise<void> {
    if (this.kernelCount <= caller.options.maxKernels) return;
    this.waiting.add(session);
    const made = this.turn.then(async () => {
      const isFull = (): boolean => this.placesTaken() >= caller.options.maxKernels;
      const byAge = this.sessions().sort((a, b) => a.ledger.lastActive - b.ledger.lastActive);
      for (const other of byAge) if (isFull()) await hibernate(other);
      if (isFull()) this.refuse(caller);
      this.waiting.delete(session);
    });
    this.turn = made.catch(() => undefined);
    await made.finally(() => this.waiting.delete(session));
  }

  private placesTaken(): number {
    return this.sessions().filter((each) => each.slot.state.is !== 'stopped' && !this.waiting.has(each))
      .length;
  }

  private refuse({ options: { maxKernels } }: Caller): never {
    fail(
      problems.overLimit(
        `There are already ${count(this.placesTaken(), 'live kernel')}, and none can hibernate`,
        'maxKernels',
        maxKernels,
        'Call shutdown on a session that is no longer needed (see list_sessions), or use an existing one.',
      ),
    );
  }
}
