import { deferred } from '../util/time.js';
import type { OutputEvent } from '../outputs/types.js';
import type { Span } from '../store/journal.js';
import type { CellSpec, Outcome, Prompt } from '../store/records.js';

export type CellState =
  | { is: 'queued' }
  /** First in line, while the kernel starts. */
  | { is: 'starting' }
  /** `deaf` once it has ignored an interrupt. */
  | { is: 'running'; since: number; prompt?: Prompt; deaf?: true }
  | { is: 'ended'; outcome: Outcome };

export type CellNews =
  { type: 'state' } | { type: 'output'; event: OutputEvent } | { type: 'step'; step: string };

/** One piece of code in a session. It outlives the call that sent it. */
export class Cell {
  state: CellState = { is: 'queued' };
  startedAt: number | undefined;
  prompted = false;
  /** The ledger's revision when it last changed. */
  revision = 0;
  /** What happened to the kernel after it, such as a reset. */
  readonly marks: string[] = [];
  /** Its output's records in the journal, from the last snapshot on. */
  spans: Span[] = [];
  /** It has output that no reply has carried. */
  unread = false;
  /** A reply has said how it ended. */
  reported = false;
  /** The state in which a reply about another cell last mentioned it. */
  mentioned: CellState['is'] | undefined;
  /** How many calls are waiting for it. */
  waiters = 0;
  private watchers: Set<(news: CellNews) => void> | undefined;

  constructor(
    readonly number: number,
    readonly spec: CellSpec,
    readonly sentAt: number,
  ) {}

  get outcome(): Outcome | undefined {
    return this.state.is === 'ended' ? this.state.outcome : undefined;
  }

  get prompt(): Prompt | undefined {
    return this.state.is === 'running' ? this.state.prompt : undefined;
  }

  get deaf(): boolean {
    return this.state.is === 'running' && this.state.deaf === true;
  }

  become(state: CellState): void {
    this.state = state;
    this.tell({ type: 'state' });
  }

  tell(news: CellNews): void {
    for (const watcher of this.watchers ?? []) watcher(news);
  }

  /** Returns the function that stops watching. */
  watch(watcher: (news: CellNews) => void): () => void {
    const watchers = (this.watchers ??= new Set());
    watchers.add(watcher);
    return () => void watchers.delete(watcher);
  }

  /** Resolves when the condition holds, the time has passed or the signal fires. */
  async until(condition: () => boolean, ms = Infinity, signal?: AbortSignal): Promise<void> {
    if (condition() || signal?.aborted) return;
    const met = deferred();
    const giveUp = (): void => {
      met.resolve();
    };
    const unwatch = this.watch(({ type }) => {
      if (type === 'state' && condition()) met.resolve();
    });
    const timer = Number.isFinite(ms) ? setTimeout(giveUp, ms) : undefined;
    signal?.addEventListener('abort', giveUp);
    await met.promise;
    signal?.removeEventListener('abort', giveUp);
    clearTimeout(timer);
    unwatch();
  }

  ended(): Promise<void> {
    return this.until(() => this.state.is === 'ended');
  }
}
