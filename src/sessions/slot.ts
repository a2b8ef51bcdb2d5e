/** The place for a session's kernel: starts it, replaces it and ends it, one at a time. */
import type { Caller } from '../config/caller.js';
import { problemOf, type Problem } from '../replies/errors/index.js';
import type { KernelFactory } from '../kernel/factory.js';
import type { Adopted, Kernel, KernelEvent } from '../kernel/types.js';
import type { Header, KernelRecord, StopReason } from '../store/records.js';

export type Lifecycle =
  /** `gone` resolves when the last kernel has ended. */
  | { is: 'stopped'; gone: Promise<void> }
  | { is: 'starting'; ready: Promise<Kernel | undefined>; abort: AbortController; step: string }
  | { is: 'live'; kernel: Kernel };

export interface SlotOwner {
  /** Resolves when there is room for one more kernel. */
  admit(caller: Caller): Promise<void>;
  started(kernel: Kernel, caller: Caller): void;
  failed(problem: Problem): void;
  progressed(step: string): void;
  /** `current` is false for a kernel that has been told to stop. */
  heard(event: KernelEvent, kernel: Kernel, current: boolean): void;
}

export class KernelSlot {
  state: Lifecycle = { is: 'stopped', gone: Promise.resolve() };

  constructor(
    private readonly kernels: KernelFactory,
    private readonly home: string,
    private readonly header: Header,
    private readonly owner: SlotOwner,
  ) {}

  get kernel(): Kernel | undefined {
    return this.state.is === 'live' ? this.state.kernel : undefined;
  }

  /** The kernel, started for this caller if there is none. Undefined if the start fails or is stopped. */
  async ensure(caller: Caller, firstCode?: string): Promise<Kernel | undefined> {
    const { state } = this;
    if (state.is === 'live') return state.kernel;
    if (state.is === 'starting') return state.ready;
    const abort = new AbortController();
    const ready = state.gone.then(() => this.start(caller, abort.signal, firstCode));
    this.state = { is: 'starting', ready, abort, step: 'starting the kernel' };
    return ready;
  }

  /** Takes in an earlier supervisor's kernel. It is silent until it is resumed. */
  async adopt(record: KernelRecord): Promise<Adopted | undefined> {
    const adopted: Adopted | undefined = await this.kernels.adopt(this.home, record, (event) => {
      if (adopted) this.hear(event, adopted.kernel);
    });
    if (adopted) this.state = { is: 'live', kernel: adopted.kernel };
    return adopted;
  }

  /** A live kernel gets to finish `lastWork` first. */
  stop(why: StopReason, lastWork: Promise<void>): Promise<void> {
    const { state } = this;
    if (state.is === 'stopped') return state.gone;
    if (state.is === 'starting') state.abort.abort();
    const gone =
      state.is === 'live' ? lastWork.then(() => state.kernel.stop(why)) : state.ready.then(() => undefined);
    this.state = { is: 'stopped', gone };
    return gone;
  }

  private async start(caller: Caller, signal: AbortSignal, firstCode?: string): Promise<Kernel | undefined> {
    try {
      const kernel = await this.launch(caller, signal, firstCode);
      if (signal.aborted || !kernel) return void (await kernel?.stop('shutdown'));
      this.state = { is: 'live', kernel };
      this.owner.started(kernel, caller);
      return kernel;
    } catch (error) {
      if (signal.aborted) return undefined;
      this.state = { is: 'stopped', gone: Promise.resolve() };
      this.owner.failed(problemOf(error));
      return undefined;
    }
  }

  private async launch(caller: Caller, signal: AbortSignal, firstCode?: string): Promise<Kernel | undefined> {
    if (!signal.aborted) await this.owner.admit(caller);
    if (signal.aborted) return undefined;
    const report = (step: string): void => {
      if (signal.aborted || this.state.is !== 'starting') return;
      this.state.step = step;
      this.owner.progressed(step);
    };
    let kernel: Kernel | undefined = undefined;
    kernel = await this.kernels.start({ header: this.header, caller, signal, report, firstCode }, (event) => {
      if (kernel) this.hear(event, kernel);
    });
    return kernel;
  }

  private hear(event: KernelEvent, kernel: Kernel): void {
    const current = this.kernel === kernel;
    if (current && event.type === 'exit') this.state = { is: 'stopped', gone: Promise.resolve() };
    this.owner.heard(event, kernel, current);
  }
}
