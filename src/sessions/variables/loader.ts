/** Puts a checkpoint into a session's kernel: on request, and by itself after a kernel was lost. */
import type { Caller } from '../../config/caller.js';
import { describeFailure } from '../../replies/errors/kernels.js';
import type { RequestFailure, Result } from '../../kernel/protocol.js';
import type { Kernel } from '../../kernel/types.js';
import type { Loading } from '../../store/records.js';
import type { Ledger } from '../ledger.js';
import type { KernelSlot } from '../slot.js';
import { summaryOf } from './helpers.js';
import { checkpointsOf } from './saver.js';
import { EMPTY } from './timeline.js';
import { cellsInWords, missingInWords, sentences, stateInWords } from './words.js';

export type Loaded = Result<'load'> | RequestFailure;

/** Each death leaves out the variable that caused it. After this many, nothing is loaded. */
const MOST_FATAL_LOADS = 3;

export class Loader {
  private reviving: Promise<Kernel | undefined> | undefined;
  private flight: Promise<unknown> | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly slot: KernelSlot,
  ) {}

  /** The kernel, if it holds the session's variables. */
  get ready(): Kernel | undefined {
    const { owed, loading } = this.ledger.timeline;
    return owed || loading ? undefined : this.slot.kernel;
  }

  /** A kernel with all that can be recovered. Undefined if its start fails or the session is stopped. */
  async revive(caller: Caller, firstCode?: string): Promise<Kernel | undefined> {
    // One that is under way may have been meant for a kernel that a reset has ended since.
    while (this.reviving ?? this.flight) await this.settled;
    return (
      this.ready ??
      (this.reviving ??= this.recover(caller, firstCode).finally(() => (this.reviving = undefined)))
    );
  }

  /** Resolves when the recovery or load that is under way has ended. */
  get settled(): Promise<unknown> {
    return this.reviving ?? this.flight ?? Promise.resolve();
  }

  load(kernel: Kernel, loading: Loading): Promise<Loaded> {
    const loaded = this.send(kernel, loading).finally(() => (this.flight = undefined));
    this.flight = loaded;
    return loaded;
  }

  private async send(kernel: Kernel, loading: Loading): Promise<Loaded> {
    const { ledger } = this;
    const { timeline } = ledger;
    const { id, after, source, recovery } = loading;
    if (this.slot.kernel !== kernel)
      return { failure: { kind: 'unreachable', detail: 'the kernel ended first' } };
    const request = {
      folder: checkpointsOf(ledger),
      id,
      source,
      recovery: recovery === true,
      present: timeline.owed ? undefined : timeline.at(timeline.now)?.id,
      after_death: timeline.fatalLoads > 0,
    };
    const stale = recovery && id !== undefined ? timeline.finishedSince(after) : undefined;
    ledger.record({ t: 'loading', id, after, source, recovery });
    const nothingToDo = recovery && id === undefined;
    const loaded = nothingToDo
      ? { restored: 0, removed: [], kept: [], lost: [] }
      : await kernel.request('load', request, { inTurn: true });
    if (this.slot.kernel !== kernel)
      return { failure: { kind: 'unreachable', detail: 'the kernel ended while loading it' } };
    ledger.record({ t: 'loaded', at: Date.now(), done: 'restored' in loaded, stale });
    if ('damaged' in loaded && id !== undefined) ledger.record({ t: 'dropped', ids: [id] });
    return loaded;
  }

  private async recover(caller: Caller, firstCode?: string): Promise<Kernel | undefined> {
    const { ledger, slot } = this;
    const { timeline } = ledger;
    const woke = ledger.lastStop === 'hibernated';
    const tried = new Set<string>();
    const troubles: string[] = [];
    for (;;) {
      // Loading imports libraries, so what the cell would set up first does not count.
      const kernel = await slot.ensure(caller, timeline.owed ? undefined : firstCode);
      while (this.flight) await this.flight;
      if (!kernel || this.ready) return kernel && this.ready;
      if (slot.kernel !== kernel) return undefined;
      if (timeline.loading && !timeline.owed) {
        await this.load(kernel, timeline.loading); // An earlier supervisor did not hear how it went.
        continue;
      }
      const deaths = timeline.fatalLoads;
      const candidates = timeline.leadingTo(timeline.now).filter(({ id }) => !tried.has(id));
      if (deaths >= MOST_FATAL_LOADS)
        troubles.push('Loading the last checkpoint kept killing the kernel, so it was given up.');
      const checkpoint = deaths < MOST_FATAL_LOADS && kernel.instrumented ? candidates[0] : undefined;
      const loaded = await this.load(kernel, {
        id: checkpoint?.id,
        after: checkpoint?.after ?? EMPTY,
        recovery: true,
      });
      if (slot.kernel !== kernel) {
        if (timeline.fatalLoads > deaths) continue;
        return undefined;
      }
      if (checkpoint && !('restored' in loaded)) {
        tried.add(checkpoint.id);
        troubles.push(
          `The checkpoint ${stateInWords(checkpoint.after)} could not be loaded: ${'damaged' in loaded ? loaded.damaged : describeFailure(loaded.failure)}.`,
        );
        continue;
      }
      const text =
        checkpoint && 'restored' in loaded
          ? sentences(
              ...troubles,
              `${woke ? 'The session woke from hibernation with its variables' : 'The variables were recovered'} as they were ${stateInWords(checkpoint.after)}: ${(await summaryOf(kernel)) ?? `${loaded.restored} in all`}.`,
              woke && 'State inside imported modules starts afresh.',
              missingInWords('Not recovered', loaded.lost),
              timeline.stale.length > 0 && `The changes of ${cellsInWords(timeline.stale)} are lost.`,
            )
          : troubles.length > 0 && sentences(...troubles, 'The session goes on with no variables.');
      if (text) ledger.record({ t: 'notice', text });
      return slot.kernel === kernel ? kernel : undefined;
    }
  }
}
