/** Takes a session's checkpoints: when it has been idle for a moment, and when asked. */
import { randomBytes } from 'node:crypto';
import { realPath } from '../../util/files.js';
import { within } from '../../util/time.js';
import { describeFailure } from '../../replies/errors/kernels.js';
import type { RequestFailure } from '../../kernel/protocol.js';
import type { Kernel } from '../../kernel/types.js';
import type { Checkpoint } from '../../store/records.js';
import type { Ledger } from '../ledger.js';
import { EMPTY } from './timeline.js';

export interface SaveOptions {
  label?: string;
  /** It was asked for, so no variable is too large. */
  whole?: boolean;
  /** Fails if anything is at work, and counts what does not load again as unsaved. */
  toHibernate?: boolean;
  /** A checkpoint that is about to be loaded, and must not make way for this one. */
  pinned?: string;
}

export type Saved = Checkpoint & { written: number };

/** The share of a core that automatic checkpoints may take, in all sessions together. */
const SHARE = 0.1;
/** How far ahead of that share a session may get, so that a few quick cells can each be undone. */
const CREDIT_MS = 2000;

const LAST_SAVE_MS = { silent: 1500, most: 17_000 };

/** Until when each session's past saves have used up its share. */
const debts = new Map<Saver, number>();

/** Where the kernel keeps them. A remote one has only its own machine's disk. */
export function checkpointsOf({ header, paths }: Ledger): string {
  return header.env.remote ? `~/.kernelmux/checkpoints/${header.id}` : realPath(paths.checkpoints);
}

export class Saver {
  /** How many saves have been asked for and have not ended. */
  underWay = 0;
  private timer: NodeJS.Timeout | undefined;
  private flight: Promise<unknown> = Promise.resolve();
  private lastFailure: string | undefined;

  constructor(
    private readonly ledger: Ledger,
    /** The kernel, if it has the variables and nothing to do. */
    private readonly resting: () => Kernel | undefined,
  ) {}

  /** Resolves when the saves asked for so far have ended. */
  get settled(): Promise<unknown> {
    return this.flight;
  }

  schedule(): void {
    clearTimeout(this.timer);
    const { care, helpers } = this.ledger.kernel ?? {};
    if (!helpers || !care?.checkpoints) return;
    const delay = Math.max(
      care.checkpointIdleS * 1000,
      (debts.get(this) ?? 0) - CREDIT_MS - performance.now(),
    );
    this.timer = setTimeout(() => void this.whenRested(), delay).unref();
  }

  /** A checkpoint of the present state, if automatic ones are on. It is taken unless there is one. */
  ensure(kernel: Kernel, pinned?: string): Promise<Checkpoint | RequestFailure | undefined> {
    const { timeline, kernel: { care } = {} } = this.ledger;
    const state = timeline.now;
    const take = this.prepare(kernel, { pinned });
    return this.inOrder(async () => {
      const standing = timeline.at(state);
      return (!standing || standing.restless) && state !== EMPTY && kernel.instrumented && care?.checkpoints
        ? take()
        : standing;
    });
  }

  /** Takes the last one, but does not wait long for a kernel that is frozen. */
  async beforeStop(kernel: Kernel): Promise<void> {
    const saved = this.ensure(kernel).then(() => true);
    if (await within(LAST_SAVE_MS.silent, saved)) return;
    const answers = await within(
      LAST_SAVE_MS.silent,
      kernel.request('ping', {}).then(() => true),
    );
    if (answers) await within(LAST_SAVE_MS.most, saved);
  }

  save(kernel: Kernel, options: SaveOptions): Promise<Saved | RequestFailure> {
    return this.inOrder(this.prepare(kernel, options));
  }

  private async whenRested(): Promise<void> {
    await this.flight;
    if ((debts.get(this) ?? 0) - CREDIT_MS > performance.now()) return void this.schedule();
    const kernel = this.resting();
    const outcome = kernel && (await this.ensure(kernel));
    const failure = outcome && 'failure' in outcome ? outcome.failure : undefined;
    const why = failure && describeFailure(failure);
    // One that gave way to a cell, or lost its kernel, is no news.
    if (failure?.kind === 'gaveWay' || kernel !== this.resting()) return;
    if (why !== undefined && why !== this.lastFailure)
      this.ledger.record({
        t: 'notice',
        text: `No checkpoint could be taken (${why}), so a crash would lose the latest changes.`,
      });
    this.lastFailure = why;
  }

  private inOrder<T>(work: () => Promise<T>): Promise<T> {
    this.underWay += 1;
    const done = this.flight.then(work).finally(() => (this.underWay -= 1));
    this.flight = done.catch(() => undefined);
    return done;
  }

  /** Notes now which state is meant: a reset moves the timeline on before its save begins. */
  private prepare(
    kernel: Kernel,
    { label, whole, toHibernate, pinned }: SaveOptions,
  ): () => Promise<Saved | RequestFailure> {
    const { ledger } = this;
    const { timeline, kernel: { care, cells } = {} } = ledger;
    const after = timeline.now;
    return async () => {
      const id = randomBytes(6).toString('hex');
      const lasts = (each: Checkpoint): boolean => each.label !== undefined;
      const ids = (wanted: (each: Checkpoint) => boolean): string[] =>
        timeline.checkpoints.filter(wanted).map((each) => each.id);
      const answer = await kernel.request('save', {
        id,
        folder: checkpointsOf(ledger),
        last_cell: cells?.[1] ?? 0,
        fork: care?.fork,
        cap: care?.maxCheckpointBytes,
        max_unforked_bytes: whole ? undefined : care?.maxUnforkedBytes,
        to_hibernate: toHibernate,
        labelled: ids(lasts),
        pinned: pinned === undefined ? [] : [pinned],
        others: ids((each) => !lasts(each) && each.id !== pinned),
      });
      this.charge(answer.cpu_s ?? 0);
      if ('failure' in answer) return answer;
      const { variables, bytes, unsaved, written, dropped, mayBeDirty } = answer;
      const checkpoint = {
        id,
        after,
        at: Date.now(),
        label,
        variables,
        bytes,
        unsaved,
        restless: mayBeDirty || undefined,
      };
      ledger.record({ t: 'checkpoint', ...checkpoint });
      if (dropped.length > 0) ledger.record({ t: 'dropped', ids: dropped });
      return { ...checkpoint, written };
    };
  }

  /** The sessions that are in debt divide the share, so a large one slows the others but starves none. */
  private charge(seconds: number): void {
    const now = performance.now();
    const from = Math.max(now, debts.get(this) ?? 0);
    for (const [saver, until] of debts) if (until <= now || saver === this) debts.delete(saver);
    debts.set(this, from + ((seconds * 1000) / SHARE) * (debts.size + 1));
  }
}
