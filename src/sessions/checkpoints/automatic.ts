/** Decides when to take the checkpoints that nobody asks for. */
import { isDeepStrictEqual } from 'node:util';
import type { KernelPolicy } from '../../config/settings.js';
import type { Kernel } from '../../kernel/types.js';
import { within } from '../../util/time.js';
import type { RequestFault } from '../events.js';
import type { Cell } from '../state.js';
import type { SessionStore } from '../store.js';
import type { CpuBudget, SaveSize } from './cpu-budget.js';
import type { Saver, SaveOptions, Taken } from './saver.js';
import { checkpointFor } from './timeline.js';

/** With a longer `--checkpoint-idle-s`, cells that come back to back have none between them. */
const EAGER_IDLE_S = 1;
/** How long a cell waits for a small save, and before that for any save of an earlier state. */
const PATIENCE_MS = { small: 2000, earlier: 40 };
/** A full pass checks what was not read. In idle times: how long after such a save, and after a cell. */
const CHECK_IDLE_TIMES = { afterSave: 240, afterCell: 40 };
const MIN_CHECK_MS = 1000;
const CHECK_SHARE = 0.01;

export class AutomaticSaves {
  private timer: NodeJS.Timeout | undefined;
  private lastFailure: RequestFault | undefined;
  /** The first save since the last full one that left a variable unread. */
  private unchecked: { at: number; after: number } | undefined;
  private nextCheckAt = 0;

  constructor(
    private readonly store: SessionStore,
    private readonly saver: Saver,
    private readonly budget: CpuBudget,
    /** The kernel, if it has the variables and nothing to do. */
    private readonly resting: () => Kernel | undefined,
  ) {
    saver.onSave((taken) => this.account(taken));
    store.subscribe((update) => {
      if (update.type === 'event' && update.event.t === 'loaded') this.unchecked = undefined;
    });
  }

  /** Called when the session falls idle. */
  schedule(): void {
    const idleMs = (this.policy?.checkpointIdleS ?? 0) * 1000;
    this.after(Math.max(idleMs, this.delayMs('small')), () => this.saveIfResting());
  }

  /** Saves the state that a cell is about to change, if that is quick. Undefined if there is nothing to wait for. */
  beforeCell(kernel: Kernel, { number, spec: { batch } }: Cell): Promise<unknown> | undefined {
    const { saver, policy } = this;
    const { timeline } = this.store.state;
    // A long notebook would push out the checkpoint from before it.
    const isEager = policy && policy.checkpointIdleS < EAGER_IDLE_S && (batch?.first ?? number) === number;
    if (!isEager || !this.isRecorded || this.delayMs('small') > 0) return undefined;
    if (checkpointFor(timeline, timeline.now) ?? (saver.isSaving && saver.latest === timeline.now))
      return undefined;
    const earlier = saver.settled.then(() => true);
    const saved = saver.ensure(kernel, { reads: 'few', isUnasked: true });
    return within(PATIENCE_MS.earlier, earlier).then((isNext) =>
      isNext ? within(PATIENCE_MS.small, saved) : undefined,
    );
  }

  private get policy(): KernelPolicy | undefined {
    const { policy, instrumented } = this.store.state.kernel ?? {};
    return instrumented && policy?.checkpoints ? policy : undefined;
  }

  /** Otherwise the kernel cannot tell a small save from a large one. */
  private get isRecorded(): boolean {
    const { cells, timeline } = this.store.state;
    return cells.get(timeline.now)?.effects !== undefined;
  }

  private delayMs(size: SaveSize): number {
    return this.budget.delayMs(this.store.header.id, size);
  }

  private after(ms: number, work: () => Promise<void>): void {
    clearTimeout(this.timer);
    if (this.policy) this.timer = setTimeout(() => void work(), ms).unref();
  }

  private async saveIfResting(): Promise<void> {
    const { timer } = this;
    await this.saver.settled;
    const isLargeDue = this.delayMs('large') === 0;
    const isSaved =
      (isLargeDue || this.isRecorded) && (await this.save({ reads: isLargeDue ? 'changed' : 'few' }));
    if (this.timer !== timer) return; // It has fallen idle again meanwhile.
    if (isSaved) this.scheduleCheck();
    else if (!isLargeDue && this.resting()) this.after(this.delayMs('large'), () => this.saveIfResting());
  }

  private scheduleCheck(): void {
    if (!this.unchecked) return;
    const idleMs = (this.policy?.checkpointIdleS ?? 0) * 1000;
    const dueAt = Math.max(this.unchecked.at + idleMs * CHECK_IDLE_TIMES.afterSave, this.nextCheckAt);
    const ms = Math.max(dueAt - performance.now(), idleMs * CHECK_IDLE_TIMES.afterCell, MIN_CHECK_MS);
    this.after(ms, async () => void (this.unchecked && (await this.save({ reads: 'all', afresh: true }))));
  }

  /** Whether a checkpoint now stands. */
  private async save(options: SaveOptions): Promise<boolean> {
    const kernel = this.resting();
    if (!kernel) return false;
    const outcome = await this.saver.ensure(kernel, { ...options, isUnasked: true });
    const failure = outcome && 'failure' in outcome ? outcome.failure : undefined;
    // One that gave way to a cell, or lost its kernel, is no news.
    if (failure?.kind === 'gaveWay' || kernel !== this.resting()) return false;
    if (failure && !isDeepStrictEqual(failure, this.lastFailure))
      this.store.notify({ kind: 'checkpointFailed', failure });
    this.lastFailure = failure;
    return !failure;
  }

  private account({ after, reads, answer }: Taken): void {
    const { store, unchecked } = this;
    const seconds = answer.cpu_s ?? 0;
    const done = 'failure' in answer ? undefined : answer;
    if (reads === 'all') this.nextCheckAt = performance.now() + (seconds * 1000) / CHECK_SHARE;
    else
      this.budget.charge(store.header.id, (done?.is_small ?? reads === 'few') ? 'small' : 'large', seconds);
    if (!done) return;
    if (done.unseen?.length)
      store.notify({ kind: 'unseenChange', names: done.unseen, since: unchecked?.after ?? after });
    const isChecked = reads === 'all' || !done.is_partial;
    this.unchecked = isChecked ? undefined : (unchecked ?? { at: performance.now(), after });
  }
}
