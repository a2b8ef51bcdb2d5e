/** One cell's time in a kernel: its time-out, its interrupts, and what its end means. */
import { problems, type Problem } from '../replies/errors/index.js';
import { INTERRUPT_GRACE_S } from '../config/settings.js';
import type { ExitCause, Failure, Kernel } from '../kernel/types.js';
import { plain } from '../outputs/screen.js';
import { clip } from '../outputs/text.js';
import type { Outcome } from '../store/records.js';
import type { Cell } from './cell.js';
import type { CellWrites, WrittenFiles } from './written.js';

export type Stop = 'interrupt' | 'timeout' | 'memory' | 'reset' | 'shutdown' | 'stop';
export type Verdict = Pick<Outcome, 'status' | 'error'> & { durationMs?: number };

const KEPT = { name: 200, value: 1000, traceback: 20_000 };
const HELD_UP_MS = 500;
const INTERRUPTS = new Set(['KeyboardInterrupt', 'CancelledError']);

export class Execution {
  /** Why it was told to stop, if it was. */
  stop: Stop | undefined;
  /** Set once it has ended the kernel: why. */
  killed: ExitCause | undefined;
  /** Some kernels send a traceback only as output. */
  lastError: Failure | undefined;
  /** An earlier supervisor sent it. */
  private inherited = false;
  private begun = false;
  private overMemory: Problem | undefined;
  private ending: (() => void) | undefined;
  private readonly timers: NodeJS.Timeout[] = [];

  constructor(
    readonly cell: Cell,
    readonly kernel: Kernel,
    private readonly writes: CellWrites | undefined,
    /** The sandbox's cap on a cell, past which ignoring the interrupt costs the kernel. */
    private readonly capS?: number,
  ) {}

  static inherit(cell: Cell, kernel: Kernel, files: WrittenFiles | undefined, capS?: number): Execution {
    const since = cell.startedAt ?? Date.now();
    const execution = new Execution(cell, kernel, files?.during(cell.spec.code, since), capS);
    execution.inherited = true;
    execution.begin(Date.now() - since);
    return execution;
  }

  private get timeoutS(): number {
    return Math.min(this.cell.spec.timeoutS ?? Infinity, this.capS ?? Infinity);
  }

  /** The kernel has taken the cell up. An interrupt before this would be lost. */
  begin(elapsedMs = 0): void {
    if (this.begun) return;
    this.begun = true;
    if (this.stop) this.kernel.interrupt();
    const { timeoutS, capS } = this;
    if (capS !== undefined)
      this.after(Math.max(0, capS * 1000 - elapsedMs) + (INTERRUPT_GRACE_S - 1) * 1000, () => {
        this.killed = { kind: 'sandboxTimeout', capS };
        this.kernel.kill?.();
      });
    if (timeoutS === Infinity) return;
    this.after(timeoutS * 1000 - elapsedMs, () => {
      if (!this.stop) this.interrupt('timeout');
    });
  }

  interruptForMemory(bytes: number, limit: number): void {
    this.overMemory = problems.overMemory(bytes, limit);
    this.interrupt('memory');
  }

  interrupt(why: 'interrupt' | 'timeout' | 'memory'): void {
    if (this.stop === undefined || this.stop === 'timeout') this.stop = why;
    if (this.begun) this.kernel.interrupt();
    // What holds it up may be an earlier cell's task. In a person's kernel, it is their own cell.
    else if (!this.kernel.info.remote?.joined)
      this.after(HELD_UP_MS, () => void (this.begun || this.kernel.interrupt()));
    const { cell } = this;
    if (cell.state.is === 'running') cell.become({ is: 'running', since: cell.state.since });
    this.after(INTERRUPT_GRACE_S * 1000, () => {
      if (cell.state.is === 'running') cell.become({ ...cell.state, deaf: true });
    });
  }

  /** Ends the cell a turn later, when notices of the files that it wrote have come in. */
  done({ failure, ranMs }: { failure?: Failure; ranMs?: number }, end: (verdict: Verdict) => void): void {
    const verdict = {
      ...this.verdict(failure),
      ...(this.inherited && ranMs !== undefined && { durationMs: ranMs }),
    };
    this.timers.forEach(clearTimeout);
    this.ending = () => end(verdict);
    setImmediate(() => this.conclude());
  }

  /** Ends the cell now, if the kernel is done with it. */
  conclude(): void {
    const { ending } = this;
    this.ending = undefined;
    ending?.();
  }

  /** Returns the files that it wrote. */
  dispose(): Pick<Outcome, 'files' | 'moreFiles'> | undefined {
    this.timers.forEach(clearTimeout);
    return this.writes?.finish();
  }

  /** For a cell that the kernel is through with, though its end was never heard. */
  verdictUnheard(): Verdict {
    if (this.kernel.hasBegun(this.cell.number)) return { status: 'error', error: problems.outcomeMissed() };
    return { status: 'skipped', error: problems.skipped('the supervisor ended before the kernel got it') };
  }

  verdict(reported: Failure | undefined): Verdict {
    const failure =
      reported &&
      tidy(reported.traceback === '' && this.lastError?.name === reported.name ? this.lastError : reported);
    const { stop, cell } = this;
    const where = (problem: Problem): Problem =>
      failure?.traceback ? { ...problem, traceback: failure.traceback } : problem;
    if (stop === 'reset' || stop === 'shutdown' || stop === 'stop')
      return { status: 'interrupted', error: where(problems.endedBy(stop)) };
    // A cell that shrugged the interrupt off and ended later ended on its own terms.
    if (stop && (!cell.deaf || INTERRUPTS.has(failure?.name ?? ''))) {
      if (this.overMemory) return { status: 'interrupted', error: where(this.overMemory) };
      if (stop === 'timeout')
        return {
          status: 'timeout',
          error: where(problems.timeout(this.timeoutS, !failure, this.timeoutS === this.capS)),
        };
      return { status: 'interrupted', error: where(problems.interrupted(!failure)) };
    }
    if (!failure) return { status: 'ok' };
    // The supervisor that sent the interrupt is gone.
    if (this.inherited && failure.name === 'KeyboardInterrupt')
      return { status: 'interrupted', error: where(problems.interrupted(false)) };
    return { status: 'error', error: problems.exception(failure.name, failure.value, failure.traceback) };
  }

  private after(ms: number, action: () => void): void {
    this.timers.push(setTimeout(action, Math.max(0, ms)));
  }
}

export function tidy(failure: Failure): Failure {
  const part = (key: keyof Failure): string => clip(plain(failure[key]), KEPT[key]).text;
  return { name: part('name'), value: part('value'), traceback: part('traceback') };
}
