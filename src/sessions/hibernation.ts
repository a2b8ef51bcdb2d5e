/** Frees a session's kernel: when it would wake the same, and at the kernel limit also when it would not. */
import type { Kernel } from '../kernel/types.js';
import type { Missing } from '../store/records.js';
import type { Saver } from './checkpoints/saver.js';
import { checkpointAt } from './checkpoints/timeline.js';
import type { RequestFault } from './events.js';
import type { SessionStore } from './store.js';

/** Why a session stays awake when it is idle. */
export type Awake = { unsaved: Missing[] } | { failure: RequestFault } | { isRestless: true };

interface Hooks {
  /** The kernel, if it holds the variables and has nothing to do. */
  resting(): Kernel | undefined;
  halt(): Promise<void>;
}

export class Hibernation {
  /** What the last attempt met, and in which state. */
  private refusal: { state: number; failure: RequestFault } | undefined;

  constructor(
    private readonly store: SessionStore,
    private readonly saver: Saver,
    private readonly hooks: Hooks,
  ) {}

  /** As far as is known without asking the kernel, and if need be at a loss. */
  get isPossible(): boolean {
    const kernel = this.hooks.resting();
    // The kernel has the only lasting record of cells that the journal lacks.
    if (!this.isAllowed || this.store.journal.writeError !== undefined) return false;
    if (!kernel?.instrumented || this.saver.isFrozen(kernel)) return false;
    return this.unsaved.every(({ remakeable }) => remakeable);
  }

  get wouldLose(): boolean {
    return this.unsaved.length > 0;
  }

  get awake(): Awake | undefined {
    const { timeline } = this.store.state;
    if (!this.isAllowed || !this.hooks.resting()) return undefined;
    if (this.wouldLose) return { unsaved: this.unsaved };
    if (this.refusal?.state === timeline.now) return { failure: this.refusal.failure };
    return checkpointAt(timeline, timeline.now)?.restless ? { isRestless: true } : undefined;
  }

  /** It saves afresh, since a thread may have changed the variables. */
  async attempt(mayLose: boolean): Promise<void> {
    const { store, hooks } = this;
    const kernel = hooks.resting();
    const isWanted = (): boolean => this.isPossible && (mayLose || !this.wouldLose);
    if (!kernel || !isWanted()) return;
    const {
      lastActive,
      state: { timeline },
    } = store;
    const saved = await this.saver.saveToHibernate(
      kernel,
      checkpointAt(timeline, timeline.now) !== undefined,
    );
    const failure =
      saved && 'failure' in saved && saved.failure.kind !== 'gaveWay' ? saved.failure : undefined;
    this.refusal = failure && { state: timeline.now, failure };
    if (!saved || 'failure' in saved || hooks.resting() !== kernel || store.lastActive !== lastActive) return;
    if (!isWanted()) return;
    if (this.wouldLose) store.notify({ kind: 'evicted' });
    await hooks.halt();
  }

  /** A remote kernel's disk may go with it. */
  private get isAllowed(): boolean {
    const { policy } = this.store.state.kernel ?? {};
    return policy?.checkpoints === true && policy.hibernateS > 0 && !this.store.header.env.remote;
  }

  /** What a load has lost already is no longer in the kernel. */
  private get unsaved(): Missing[] {
    const { timeline, losses } = this.store.state;
    const unsaved = checkpointAt(timeline, timeline.now)?.unsaved ?? [];
    const lost = new Set(unsaved.length > 0 ? losses.now.map(({ name }) => name) : []);
    return unsaved.filter(({ name }) => !lost.has(name));
  }
}
