/** The one limit on live kernels, for sessions and runs alike. It makes room by hibernating sessions. */
import { fail, problems } from '../replies/errors/index.js';
import { deferred, within, type Deferred } from '../util/time.js';

/** A session, or a run with all its snippets. */
export interface Holder {
  /** It gives its places back by itself: it is a run, or its kernel is stopping. */
  readonly isTemporary: boolean;
  readonly mayHibernate: boolean;
  /** It is known that it would not wake the same, so it goes last. */
  readonly wouldLose: boolean;
  readonly lastActive: number;
  /** Resolves when its kernel is gone, or turns out to be needed. */
  hibernate(mayLose: boolean): Promise<void>;
}

/** The right to one live kernel. */
export interface Lease {
  readonly holder: Holder;
  release(): void;
}

interface Waiter {
  holder: Holder;
  limit: number;
  lease?: Lease;
}

export class Capacity {
  private readonly leases = new Set<Lease>();
  /** A free place goes to the first. */
  private readonly waiters = new Set<Waiter>();
  private readonly hibernating = new Set<Holder>();
  private change: Deferred<void> = deferred();

  /** Kernels that are live, or about to be. */
  get size(): number {
    return this.leases.size + this.waiters.size;
  }

  /** Refuses at once if no place is free or can become so. */
  check(limit: number): void {
    const lasting = [...this.leases, ...this.waiters].filter(
      ({ holder }) => !holder.isTemporary && !holder.mayHibernate,
    );
    if (lasting.length >= limit) fail(problems.noRoom(lasting.length, limit));
  }

  /** For a kernel that runs already, and so cannot be refused. */
  hold(holder: Holder): Lease {
    const lease: Lease = {
      holder,
      release: () => {
        if (this.leases.delete(lease)) this.recheck();
      },
    };
    this.leases.add(lease);
    return lease;
  }

  /** A free place is taken before this returns. Undefined if the signal fires first. */
  async acquire(holder: Holder, limit: number, signal: AbortSignal): Promise<Lease | undefined> {
    if (this.leases.size < limit) return this.hold(holder);
    const waiter: Waiter = { holder, limit };
    const tried = new Map<Holder, boolean>();
    this.waiters.add(waiter);
    try {
      while (!waiter.lease && !signal.aborted) {
        const { promise: changed } = this.change;
        if (!this.isServed(waiter)) this.makeRoom(limit, tried);
        await within(Infinity, changed, signal);
      }
      return waiter.lease;
    } finally {
      if (this.waiters.delete(waiter)) this.recheck();
    }
  }

  /** Called when a holder has changed, so that those who wait look again. */
  recheck(): void {
    if (this.waiters.size === 0) return;
    for (const waiter of this.waiters) {
      if (this.leases.size >= waiter.limit) continue;
      this.waiters.delete(waiter);
      waiter.lease = this.hold(waiter.holder);
    }
    this.change.resolve();
    this.change = deferred();
  }

  /** A run's snippets take turns in the places that it has, and free at most one more. */
  private isServed(waiter: Waiter): boolean {
    const first = [...this.leases, ...this.waiters].find(({ holder }) => holder === waiter.holder);
    return first !== waiter;
  }

  /**
   * Starts to hibernate the least recently used session. Refuses if there is nothing to wait for.
   * `tried` has those that it has asked, and whether at a loss.
   */
  private makeRoom(limit: number, tried: Map<Holder, boolean>): void {
    if ([...tried.keys()].some((holder) => this.hibernating.has(holder))) return;
    const holders = [...this.leases].map(({ holder }) => holder);
    const [oldest] = holders
      .filter((holder) => holder.mayHibernate && !this.hibernating.has(holder))
      .filter((holder) => !tried.has(holder) || (holder.wouldLose && tried.get(holder) === false))
      .sort((a, b) => Number(a.wouldLose) - Number(b.wouldLose) || a.lastActive - b.lastActive);
    if (!oldest || oldest.wouldLose) {
      if (holders.some((holder) => holder.isTemporary || this.hibernating.has(holder))) return;
      if (!oldest) fail(problems.noRoom(holders.length, limit));
    }
    tried.set(oldest, oldest.wouldLose);
    this.hibernating.add(oldest);
    void Promise.allSettled([oldest.hibernate(oldest.wouldLose)]).then(() => {
      this.hibernating.delete(oldest);
      this.recheck();
    });
  }
}
