/** Has a session's kernel take checkpoints, one at a time, and journals them. */
import { randomBytes } from 'node:crypto';
import PQueue from 'p-queue';
import type { Params, RequestFailure, Result } from '../../kernel/protocol.js';
import type { Kernel } from '../../kernel/types.js';
import { EMPTY, type Checkpoint, type Missing } from '../../store/records.js';
import { realPath } from '../../util/files.js';
import { within } from '../../util/time.js';
import type { Saved } from '../events.js';
import type { History, SessionStore } from '../store.js';
import { checkpointAt } from './timeline.js';

export interface SaveOptions {
  label?: string;
  /** It was asked for, so no variable is too large. */
  whole?: boolean;
  /** Fails if anything is at work, and counts what does not load again as unsaved. */
  toHibernate?: boolean;
  /** A checkpoint that is about to be loaded, and must not be dropped for this one. */
  pinned?: string;
  /** By default, what cells can have changed. */
  reads?: Params<'save'>['reads'];
  /** Even if a checkpoint stands already. */
  afresh?: boolean;
  /** No reply of its own will name what it could not hold. */
  isUnasked?: boolean;
}

export interface Taken {
  after: number;
  reads: SaveOptions['reads'];
  answer: Result<'save'> | RequestFailure;
}

/** A journal and a reply have no more of what is unsaved. `inspect` asks the kernel for all. */
const MAX_UNSAVED = 200;

/** A kernel that answers no ping in this long is frozen, and its save is not waited for. */
const SILENT_MS = 1500;
const LAST_SAVE_MS = 17_000;

/** Where the kernel keeps them. A remote one has only its own machine's disk. */
export function checkpointFolder({ header, paths }: History): string {
  return header.env.remote ? `~/.kernelmux/checkpoints/${header.id}` : realPath(paths.checkpoints);
}

function keyOf({ name, why }: Missing): string {
  return `${name} ${why}`;
}

export class Saver {
  private readonly saves = new PQueue({ concurrency: 1 });
  private frozen: Kernel | undefined;
  private wasRestless = false;
  private readonly listeners = new Set<(taken: Taken) => void>();
  /** The state that the latest save was of. */
  latest: number | undefined;

  constructor(private readonly store: SessionStore) {}

  /** For every save that a kernel has answered. */
  onSave(listener: (taken: Taken) => void): void {
    this.listeners.add(listener);
  }

  get isSaving(): boolean {
    return this.saves.size + this.saves.pending > 0;
  }

  /** Resolves when the saves asked for so far have ended. */
  get settled(): Promise<void> {
    return this.saves.onIdle();
  }

  /** Saves the present state, if automatic checkpoints are on and none holds it yet. */
  ensure(kernel: Kernel, options: SaveOptions = {}): Promise<Saved | RequestFailure | undefined> {
    const { timeline, kernel: { policy } = {} } = this.store.state;
    const save = this.prepare(kernel, options);
    return this.saves.add(async () => {
      const standing = checkpointAt(this.store.state.timeline, timeline.now);
      const isDue = timeline.now !== EMPTY && (!standing || standing.restless || options.afresh);
      return isDue && kernel.instrumented && policy?.checkpoints ? save() : undefined;
    });
  }

  /** A restore leaves alone what this checkpoint shows to be the same. `target` is about to be loaded. */
  beforeRestore(kernel: Kernel, target: string | undefined): Promise<unknown> {
    return this.ensure(kernel, { pinned: target, afresh: this.wasRestless });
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
      saving ??= this.save(kernel, { toHibernate: true, whole, reads: 'all', isUnasked: true });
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

  /** Notes now which state is meant: a reset moves the timeline on before its save begins. */
  private prepare(
    kernel: Kernel,
    { label, whole, toHibernate, pinned, reads = 'changed', isUnasked }: SaveOptions,
  ): () => Promise<Saved | RequestFailure> {
    const { store } = this;
    const { timeline, kernel: { policy, cells } = {} } = store.state;
    const after = timeline.now;
    return async () => {
      this.latest = after;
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
        reads,
        labelled: ids((each) => each.label !== undefined),
        pinned: pinned === undefined ? [] : [pinned],
        others: ids((each) => each.label === undefined && each.id !== pinned),
      });
      for (const listener of this.listeners) listener({ after, reads, answer });
      if ('failure' in answer) return answer;
      const { variables, bytes, written, dropped, mayBeDirty, settled } = answer;
      // Those that keep it from hibernating come first, so that they are not cut off.
      const unsaved =
        answer.unsaved.length > MAX_UNSAVED
          ? answer.unsaved
              .toSorted((a, b) => Number(a.remakeable ?? false) - Number(b.remakeable ?? false))
              .slice(0, MAX_UNSAVED)
          : answer.unsaved;
      const named = new Set(unsaved.length > 0 ? checkpoints.flatMap((each) => each.unsaved.map(keyOf)) : []);
      const news = unsaved.filter((each) => !named.has(keyOf(each)));
      if (isUnasked && news.length > 0)
        store.notify({
          kind: 'unsaved',
          unsaved: news,
          total: news.length + answer.unsaved.length - unsaved.length,
        });
      this.wasRestless = mayBeDirty;
      const facts = { after, label, variables, bytes, unsaved };
      store.record({ t: 'checkpoint', id, at: Date.now(), ...facts, restless: mayBeDirty || undefined });
      if (dropped.length > 0) store.record({ t: 'dropped', ids: dropped });
      if (settled?.length) store.record({ t: 'settle', settled });
      const labelMoved = label !== undefined && checkpoints.some((each) => each.label === label);
      return { ...facts, written, labelMoved };
    };
  }
}
