/** Takes a session's checkpoints: when it has been idle for a moment, and when asked. */
import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import type { RequestFailure } from '../../kernel/protocol.js';
import type { Kernel } from '../../kernel/types.js';
import { EMPTY, type Checkpoint } from '../../store/records.js';
import { realPath } from '../../util/files.js';
import { within } from '../../util/time.js';
import type { RequestFault, Saved } from '../events.js';
import type { History, SessionStore } from '../store.js';
import type { CpuBudget } from './cpu-budget.js';
import { checkpointAt } from './timeline.js';

export interface SaveOptions {
  label?: string;
  /** It was asked for, so no variable is too large. */
  whole?: boolean;
  /** Fails if anything is at work, and counts what does not load again as unsaved. */
  toHibernate?: boolean;
  /** A checkpoint that is about to be loaded, and must not be dropped for this one. */
  pinned?: string;
}

/** A kernel that answers no ping in this long is frozen, and its save is not waited for. */
const SILENT_MS = 1500;
const LAST_SAVE_MS = 17_000;

/** Where the kernel keeps them. A remote one has only its own machine's disk. */
export function checkpointFolder({ header, paths }: History): string {
  return header.env.remote ? `~/.kernelmux/checkpoints/${header.id}` : realPath(paths.checkpoints);
}

export class Saver {
  private readonly saves = new PQueue({ concurrency: 1 });
  private timer: NodeJS.Timeout | undefined;
  private frozen: Kernel | undefined;
  private lastFailure: RequestFault | undefined;

  constructor(
    private readonly store: SessionStore,
    private readonly budget: CpuBudget,
    /** The kernel, if it has the variables and nothing to do. */
    private readonly resting: () => Kernel | undefined,
  ) {}

  get isSaving(): boolean {
    return this.saves.size + this.saves.pending > 0;
  }

  /** Resolves when the saves asked for so far have ended. */
  get settled(): Promise<void> {
    return this.saves.onIdle();
  }

  schedule(): void {
    clearTimeout(this.timer);
    const { policy, instrumented } = this.store.state.kernel ?? {};
    if (!instrumented || !policy?.checkpoints) return;
    const delay = Math.max(policy.checkpointIdleS * 1000, this.budget.delayMs(this.store.header.id));
    this.timer = setTimeout(() => void this.saveIfResting(), delay).unref();
  }

  /** Saves the present state, if automatic checkpoints are on and none holds it yet. */
  ensure(kernel: Kernel, pinned?: string): Promise<Saved | RequestFailure | undefined> {
    const { timeline, kernel: { policy } = {} } = this.store.state;
    const save = this.prepare(kernel, { pinned });
    return this.saves.add(async () => {
      const standing = checkpointAt(this.store.state.timeline, timeline.now);
      const isDue = timeline.now !== EMPTY && (!standing || standing.restless);
      return isDue && kernel.instrumented && policy?.checkpoints ? save() : undefined;
    });
  }

  /** Takes the last one, but does not wait long for a kernel that is frozen. */
  async beforeStop(kernel: Kernel): Promise<void> {
    const saved = this.ensure(kernel).then(() => true);
    if (await within(SILENT_MS, saved)) return;
    if (await within(SILENT_MS, kernel.request('ping', {}))) await within(LAST_SAVE_MS, saved);
  }

  /** It failed to answer a ping, and has not answered since. */
  isFrozen(kernel: Kernel): boolean {
    return this.frozen === kernel;
  }

  /** Undefined if the kernel stops answering, as when a thread holds the GIL. Others may be waiting for its place. */
  async saveToHibernate(kernel: Kernel, whole: boolean): Promise<Saved | RequestFailure | undefined> {
    let saving: Promise<Saved | RequestFailure> | undefined;
    for (;;) {
      const ping = kernel.request('ping', {});
      if (!(await within(SILENT_MS, ping))) {
        this.frozen = kernel;
        void ping.then(() => (this.frozen = undefined));
        return undefined;
      }
      saving ??= this.save(kernel, { toHibernate: true, whole });
      const saved = await within(SILENT_MS, saving);
      if (saved) return saved;
    }
  }

  save(kernel: Kernel, options: SaveOptions): Promise<Saved | RequestFailure> {
    return this.saves.add(this.prepare(kernel, options));
  }

  /** No save begins before the work has ended. */
  betweenSaves<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.saves.add(work);
  }

  private async saveIfResting(): Promise<void> {
    await this.settled;
    if (this.budget.delayMs(this.store.header.id) > 0) return void this.schedule();
    const kernel = this.resting();
    const outcome = kernel && (await this.ensure(kernel));
    const failure = outcome && 'failure' in outcome ? outcome.failure : undefined;
    // One that gave way to a cell, or lost its kernel, is no news.
    if (failure?.kind === 'gaveWay' || kernel !== this.resting()) return;
    if (failure && !isDeepStrictEqual(failure, this.lastFailure))
      this.store.notify({ kind: 'checkpointFailed', failure });
    this.lastFailure = failure;
  }

  /** Notes now which state is meant: a reset moves the timeline on before its save begins. */
  private prepare(
    kernel: Kernel,
    { label, whole, toHibernate, pinned }: SaveOptions,
  ): () => Promise<Saved | RequestFailure> {
    const { store } = this;
    const { timeline, kernel: { policy, cells } = {} } = store.state;
    const after = timeline.now;
    return async () => {
      const id = randomBytes(6).toString('hex');
      const { checkpoints } = store.state.timeline;
      const ids = (wanted: (each: Checkpoint) => boolean): string[] =>
        checkpoints.filter(wanted).map((each) => each.id);
      const answer = await kernel.request('save', {
        id,
        folder: checkpointFolder(store),
        last_cell: cells?.[1] ?? 0,
        fork: policy?.fork,
        cap: policy?.maxCheckpointBytes,
        max_unforked_bytes: whole ? undefined : policy?.maxUnforkedBytes,
        to_hibernate: toHibernate,
        labelled: ids((each) => each.label !== undefined),
        pinned: pinned === undefined ? [] : [pinned],
        others: ids((each) => each.label === undefined && each.id !== pinned),
      });
      this.budget.charge(store.header.id, answer.cpu_s ?? 0);
      if ('failure' in answer) return answer;
      const { variables, bytes, unsaved, written, dropped, mayBeDirty, settled } = answer;
      const facts = { after, label, variables, bytes, unsaved };
      store.record({ t: 'checkpoint', id, at: Date.now(), ...facts, restless: mayBeDirty || undefined });
      if (dropped.length > 0) store.record({ t: 'dropped', ids: dropped });
      if (settled?.length) store.record({ t: 'settle', settled });
      const labelMoved = label !== undefined && checkpoints.some((each) => each.label === label);
      return { ...facts, written, labelMoved };
    };
  }
}
