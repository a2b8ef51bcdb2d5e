import { deferred } from '../util/time.js';

/** Work that waits in a session's queue, and can be withdrawn until it begins. */
export class Turn<Result> {
  private state: 'waiting' | 'begun' | 'withdrawn' = 'waiting';
  private readonly outcome = deferred<PromiseSettledResult<Result>>();

  constructor(private readonly work: () => Promise<Result>) {}

  /** It never rejects, and never resolves for work that was withdrawn. */
  get settled(): Promise<PromiseSettledResult<Result>> {
    return this.outcome.promise;
  }

  /** False if the work has begun. */
  withdraw(): boolean {
    if (this.state === 'waiting') this.state = 'withdrawn';
    return this.state === 'withdrawn';
  }

  async take(): Promise<void> {
    if (this.state !== 'waiting') return;
    this.state = 'begun';
    const [settled] = await Promise.allSettled([this.work()]);
    this.outcome.resolve(settled);
  }
}
