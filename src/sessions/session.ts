/** A name, an env and a history. It runs its cells in order, and outlives its kernels. */
import PQueue from 'p-queue';
import type { Caller } from '../core/caller.js';
import { fail, problems, type Problem } from '../core/errors.js';
import { log } from '../core/log.js';
import type { Exit, Kernel, KernelEvent } from '../kernel/types.js';
import type { CellSpec, Header, StopReason } from '../store/records.js';
import type { Cell } from './cell.js';
import { deathOf, howItEnded, whatWasLost } from './death.js';
import { Execution, type Verdict } from './execution.js';
import type { Ledger } from './ledger.js';
import { KernelSlot } from './slot.js';

const ENDINGS = {
  error: 'failed',
  timeout: 'timed out',
  interrupted: 'was interrupted',
  died: 'ended with its kernel',
};
/** The share of a reply that a table may fill, leaving the rest for what is printed with it. */
const TABLE_SHARE = 0.75;

export class Session {
  readonly slot: KernelSlot;
  /** Why the latest start failed, until one succeeds. */
  startFailure: Problem | undefined;
  private readonly queue = new PQueue({ concurrency: 1 });
  /** The cells that have not ended, in order. */
  private readonly line = new Set<Cell>();
  private execution: Execution | undefined;

  constructor(
    readonly ledger: Ledger,
    private readonly onStartFailed: (session: Session, problem: Problem) => void,
  ) {
    this.slot = new KernelSlot(ledger.header, {
      started: (kernel) => {
        const { id, python, version } = kernel.info;
        this.startFailure = undefined;
        ledger.record({ t: 'kernel', id, at: Date.now(), python, version });
        log(`Session ${this.header.id} started kernel ${id}, pid ${kernel.info.pid}`);
      },
      failed: (problem) => {
        this.startFailure = problem;
        const first = this.unfinished.find((cell) => cell.state.is === 'starting');
        if (first) this.end(first, { status: 'error', error: problem });
        this.onStartFailed(this, problem);
      },
      progressed: (step) => this.unfinished[0]?.tell({ type: 'step', step }),
      heard: (event, kernel, current) => {
        this.hear(event, kernel, current);
      },
    });
    ledger.position = () => this.slot.kernel?.position;
  }

  get header(): Header {
    return this.ledger.header;
  }

  get unfinished(): Cell[] {
    return [...this.line];
  }

  submit(spec: CellSpec, caller: Caller): Cell {
    const number = this.ledger.lastNumber + 1;
    this.ledger.record({ t: 'cell', cell: number, at: Date.now(), ...spec });
    const cell = this.ledger.cells.get(number) ?? fail(problems.internal('the cell was not recorded'));
    this.line.add(cell);
    this.queue
      .add(() => this.run(cell, caller))
      .catch((error: unknown) => {
        log('A cell could not be run', error);
        this.end(cell, { status: 'error', error: problems.internal(String(error)) });
      });
    return cell;
  }

  /** Answers the running cell's prompt. The value goes to the kernel and nowhere else. */
  answer(value: string): Cell {
    const { execution } = this;
    if (!execution?.cell.prompt) fail(problems.noPrompt());
    execution.kernel.answer(value);
    this.ledger.record({ t: 'prompt', cell: execution.cell.number });
    return execution.cell;
  }

  /** Interrupts the running cell, and drops the others. */
  interrupt(): { running?: Cell; dropped: Cell[] } {
    const running = this.execution?.cell;
    const dropped = this.skipWaiting(
      running ? `cell ${running.number}, ahead of it, was interrupted` : 'the session was interrupted',
    );
    this.execution?.interrupt('interrupt');
    return { running, dropped };
  }

  cancel(cell: Cell): void {
    if (cell === this.execution?.cell) this.interrupt();
    else this.end(cell, { status: 'skipped', error: problems.skipped('its request was cancelled') });
  }

  /** Ends the kernel and every unfinished cell, whatever their state. */
  halt(why: Exclude<StopReason, 'died'>): Promise<void> {
    const action = why === 'reset' ? 'reset' : 'shutdown';
    this.skipWaiting(`the session was ${action === 'reset' ? 'reset' : 'shut down'}`);
    if (this.execution) this.execution.stop = action;
    this.ledger.record({ t: 'stop', at: Date.now(), why });
    return this.slot.stop();
  }

  private async run(cell: Cell, caller: Caller): Promise<void> {
    if (cell.outcome) return;
    let { kernel } = this.slot;
    if (!kernel) {
      cell.become({ is: 'starting' });
      kernel = await Promise.race([this.slot.ensure(caller), cell.ended().then(() => undefined)]);
      if (!kernel || cell.state.is === 'ended') return;
    }
    const { code, inputs, replyChars } = cell.spec;
    this.execution = new Execution(cell, kernel);
    this.ledger.record({ t: 'start', cell: cell.number, at: Date.now() });
    kernel.execute({
      id: this.requestId(cell),
      cell: cell.number,
      code,
      inputs,
      room: Math.floor(replyChars * TABLE_SHARE),
    });
    await cell.ended();
  }

  private requestId(cell: Cell): string {
    return `${this.header.id}.${cell.number}`;
  }

  private hear(event: KernelEvent, kernel: Kernel, current: boolean): void {
    const execution = this.execution?.kernel === kernel ? this.execution : undefined;
    if (event.type === 'exit') {
      this.mourn(event.exit, execution, current);
    } else if (event.type === 'missed') {
      this.ledger.record({
        t: 'notice',
        text: 'Some output was missed: it came while nothing could receive it.',
      });
    } else if (event.type === 'output') {
      const [session, number] = event.request.split('.');
      const cell = session === this.header.id ? this.ledger.cells.get(Number(number)) : undefined;
      if (cell) this.ledger.addOutput(cell, event.output);
      if (execution && cell === execution.cell && event.output.kind === 'error')
        execution.lastError = event.output;
    } else if (event.type !== 'settled' && execution && event.request === this.requestId(execution.cell)) {
      if (event.type === 'busy') execution.begin();
      else if (event.type === 'done') this.end(execution.cell, execution.verdict(event.failure));
      else this.ledger.record({ t: 'prompt', cell: execution.cell.number, prompt: event.prompt });
    }
  }

  private mourn(exit: Exit, execution: Execution | undefined, unexpected: boolean): void {
    const { ledger } = this;
    if (!unexpected) {
      if (execution) this.end(execution.cell, execution.verdict(undefined));
      return;
    }
    const [how] = howItEnded(exit);
    log(`The kernel of session ${this.header.id} ${how}`);
    if (execution) {
      const forNextCell = `This is a new kernel: the last one ${how} in cell ${execution.cell.number}. ${whatWasLost(ledger)}`;
      this.end(execution.cell, { status: 'died', error: deathOf(exit, ledger) });
      ledger.record({ t: 'stop', at: Date.now(), why: 'died', forNextCell });
    } else {
      ledger.record({
        t: 'notice',
        text: `The kernel ${how} between cells, so the session goes on with a new one. ${whatWasLost(ledger)}`,
      });
      ledger.record({ t: 'stop', at: Date.now(), why: 'died' });
    }
  }

  private end(cell: Cell, verdict: Verdict): void {
    if (!this.line.delete(cell)) return;
    const execution = this.execution?.cell === cell ? this.execution : undefined;
    if (execution) {
      execution.dispose();
      this.execution = undefined;
      this.ledger.outputOf(cell).save();
    }
    const at = Date.now();
    this.ledger.record({
      t: 'end',
      cell: cell.number,
      at,
      durationMs: at - (cell.startedAt ?? at),
      ...verdict,
    });

    // A caller who stopped the cell dropped the queue then; what was sent since is meant to run.
    const stoppedByCaller =
      execution?.stop !== undefined && execution.stop !== 'timeout' && verdict.status === 'interrupted';
    if (verdict.status !== 'ok' && verdict.status !== 'skipped' && !stoppedByCaller) {
      this.skipWaiting(`cell ${cell.number}, ahead of it, ${ENDINGS[verdict.status]}`);
    }
  }

  private skipWaiting(why: string): Cell[] {
    const waiting = this.unfinished.filter((cell) => cell !== this.execution?.cell);
    for (const cell of waiting) this.end(cell, { status: 'skipped', error: problems.skipped(why) });
    return waiting;
  }
}
