/** A name, an env and a history. It runs its cells in order, and outlives its kernels. */
import PQueue from 'p-queue';
import type { Caller } from '../config/caller.js';
import { fail, problems, type Problem } from '../replies/errors/index.js';
import { log } from '../util/log.js';
import { careOf } from '../config/settings.js';
import { within } from '../util/time.js';
import { describeExit, describeLeftRunning } from '../replies/errors/kernels.js';
import type { KernelFactory } from '../kernel/factory.js';
import type { Exit, Kernel, KernelEvent } from '../kernel/types.js';
import type { CellSpec, Header, StopReason } from '../store/records.js';
import type { Cell } from './cell.js';
import { deathOf, recordDeath, whyStopped } from './death.js';
import { Execution, type Verdict } from './execution.js';
import type { Ledger } from './ledger.js';
import { LiveNotebook } from './notebook.js';
import { KernelSlot } from './slot.js';
import { Tenancy } from './tenancy.js';
import { Loader } from './variables/loader.js';
import { checkpointsOf, Saver } from './variables/saver.js';
import { cellsInWords } from './variables/words.js';

const ENDINGS = {
  error: 'failed',
  timeout: 'timed out',
  interrupted: 'was interrupted',
  died: 'ended with its kernel',
};
const ACTIONS = {
  reset: 'reset',
  shutdown: 'shutdown',
  stopped: 'stop',
  idle: 'stop',
  died: 'stop',
  hibernated: 'stop',
} as const;
/** The share of a reply that a table may fill, leaving the rest for what is printed with it. */
const TABLE_SHARE = 0.75;

export interface SessionOwner {
  makeRoom(caller: Caller, session: Session): Promise<void>;
  startFailed(problem: Problem): void;
}

export class Session {
  readonly slot: KernelSlot;
  readonly notebook: LiveNotebook;
  readonly saver: Saver;
  readonly loader: Loader;
  /** Why the latest start failed, until one succeeds. */
  startFailure: Problem | undefined;
  execution: Execution | undefined;
  tenancy: Tenancy | undefined;
  /** How often its kernel has been told to stop. */
  halts = 0;
  private readonly queue = new PQueue({ concurrency: 1 });
  /** The cells that have not ended, in order. */
  private readonly line = new Set<Cell>();
  /** The stale cells that a person was stopped for. A model still must be. */
  private personWarnedOf: number[] | undefined;

  constructor(
    kernels: KernelFactory,
    private readonly home: string,
    readonly ledger: Ledger,
    owner: SessionOwner,
  ) {
    this.notebook = new LiveNotebook(home, ledger);
    this.slot = new KernelSlot(kernels, home, ledger.header, {
      admit: (caller) => owner.makeRoom(caller, this),
      started: (kernel, { options }) => {
        const { id, python, language, version, remote, pid, limitations } = kernel.info;
        this.startFailure = undefined;
        ledger.record({
          t: 'kernel',
          id,
          at: Date.now(),
          python,
          language,
          version,
          remote,
          helpers: kernel.instrumented,
          limitations,
          care: careOf(options),
        });
        if (this.header.ephemeral === undefined) kernel.release();
        this.tenancy = new Tenancy(this, kernel, home);
        log(`Session ${this.header.id} started kernel ${id}${pid ? `, pid ${pid}` : ''}`);
      },
      failed: (problem) => {
        this.startFailure = problem;
        const first = this.unfinished.find((cell) => cell.state.is === 'starting');
        if (first) this.end(first, { status: 'error', error: problem });
        owner.startFailed(problem);
      },
      progressed: (step) => this.unfinished[0]?.tell({ type: 'step', step }),
      heard: (event, kernel, current) => this.hear(event, kernel, current),
    });
    ledger.position = () => this.slot.kernel?.position;
    this.loader = new Loader(ledger, this.slot);
    this.saver = new Saver(ledger, () => this.resting);
    this.queue.on('idle', () => this.saver.schedule());
  }

  get header(): Header {
    return this.ledger.header;
  }

  get unfinished(): Cell[] {
    return [...this.line];
  }

  /** Its kernel is one that a person started. */
  get isJoined(): boolean {
    return this.ledger.kernel?.remote?.joined === true;
  }

  get isIdle(): boolean {
    return this.line.size + this.queue.size + this.queue.pending === 0;
  }

  /** The kernel, if it holds the variables and has nothing to do. */
  get resting(): Kernel | undefined {
    return this.isIdle ? this.loader.ready : undefined;
  }

  /** Queues work other than a cell. */
  inTurn(work: () => Promise<void>): void {
    this.ledger.lastActive = Date.now();
    this.queue.add(work).catch((error: unknown) => log('Queued work failed', error));
  }

  submit(spec: CellSpec, caller: Caller): Cell {
    const number = this.ledger.lastNumber + 1;
    this.ledger.record({ t: 'cell', cell: number, at: Date.now(), ...spec });
    const cell = this.ledger.cells.get(number) ?? fail(problems.internal('the cell was not recorded'));
    this.line.add(cell);
    this.enqueue(cell, caller);
    return cell;
  }

  /** Takes up the kernel and the cells that an earlier supervisor left. No cell is sent twice. */
  async resume(): Promise<void> {
    const { ledger } = this;
    for (const cell of ledger.cells.values()) if (!cell.outcome) this.line.add(cell);
    const last = ledger.kernel?.stopped === false ? ledger.kernel : undefined;
    const adopted = last && (await this.slot.adopt(last));
    const running = this.unfinished.findLast((cell) => cell.state.is === 'running');
    if (last && adopted) {
      this.tenancy = new Tenancy(this, adopted.kernel, this.home);
      if (running)
        this.execution = Execution.inherit(
          running,
          adopted.kernel,
          this.tenancy.files,
          this.header.sandbox?.timeoutS,
        );
      await adopted.resume(last.tape, running && this.requestId(running));
    } else if (last) {
      this.mourn({}, running);
    } else if (running) {
      this.end(running, {
        status: 'interrupted',
        error: problems.endedBy(ACTIONS[ledger.lastStop ?? 'stopped']),
      });
    }
    // So that the cells of a session that never had a kernel reach its notebook.
    if (!ledger.kernel && !ledger.lastStop) ledger.record({ t: 'stop', at: Date.now(), why: 'stopped' });
    for (const cell of this.unfinished) this.enqueue(cell, undefined);
    this.saver.schedule();
  }

  /** Answers the running cell's prompt. The value goes to the kernel and nowhere else. */
  answer(value: string): Cell {
    const { execution } = this;
    if (!execution?.cell.prompt) fail(problems.noPrompt());
    execution.kernel.answer(value);
    this.ledger.record({ t: 'prompt', cell: execution.cell.number });
    return execution.cell;
  }

  /** Interrupts the running cell and drops the others; or, given cells that only wait, drops those. */
  interrupt(only?: Cell[]): { running?: Cell; dropped: Cell[] } {
    this.execution?.conclude();
    const running = this.execution?.cell;
    if (only && !(running && only.includes(running)))
      return {
        dropped: this.skip(
          only.filter((cell) => this.line.has(cell)),
          'it was cancelled',
        ),
      };
    const dropped = this.skipWaiting(
      running ? `cell ${running.number}, ahead of it, was interrupted` : 'the session was interrupted',
    );
    this.execution?.interrupt('interrupt');
    if (this.ledger.timeline.loading) this.slot.kernel?.interrupt();
    return { running, dropped };
  }

  /** Ends the kernel and every unfinished cell, whatever their state. */
  halt(why: Exclude<StopReason, 'died'>): Promise<void> {
    const action = ACTIONS[why];
    this.execution?.conclude();
    this.skipWaiting(
      action === 'stop'
        ? 'kernelmux was stopped'
        : `the session was ${action === 'reset' ? 'reset' : 'shut down'}`,
    );
    if (this.execution) this.execution.stop = action;
    const { ledger } = this;
    const tell = (why === 'idle' || why === 'stopped') && this.slot.kernel !== undefined && !this.isJoined;
    const lastWork = this.lastWork(why);
    ledger.record({ t: 'stop', at: Date.now(), why });
    this.halts += 1;
    this.letGo();
    return this.slot.stop(
      why,
      lastWork.then(() => {
        if (tell) ledger.record({ t: 'notice', text: whyStopped(why, ledger) });
      }),
    );
  }

  /** Skips the cells that have not begun. */
  skipWaiting(why: string): Cell[] {
    return this.skip(
      this.unfinished.filter((cell) => cell !== this.execution?.cell),
      why,
    );
  }

  /** What a kernel does before it ends: it saves its variables, or clears a remote's disk of them. */
  private async lastWork(why: StopReason): Promise<unknown> {
    const kernel = this.execution ? undefined : this.loader.ready;
    if (why !== 'shutdown') return kernel && this.saver.beforeStop(kernel);
    return (
      this.header.env.remote &&
      within(
        2000,
        Promise.resolve(this.slot.kernel?.request('discard', { folder: checkpointsOf(this.ledger) })),
      )
    );
  }

  private letGo(): void {
    this.tenancy?.close();
    this.tenancy = undefined;
  }

  /** A cell from an earlier supervisor has no caller, whose variables a new kernel would need. */
  private enqueue(cell: Cell, caller: Caller | undefined): void {
    this.queue
      .add(() => this.run(cell, caller).then(() => cell.ended()))
      .catch((error: unknown) => {
        log('A cell could not be run', error);
        this.end(cell, { status: 'error', error: problems.internal(String(error)) });
      });
  }

  private async run(cell: Cell, caller: Caller | undefined): Promise<void> {
    if (cell.state.is !== 'queued') return;
    let kernel = this.loader.ready;
    if (!kernel) {
      if (!caller) return void this.skip([cell], 'the supervisor was replaced before a kernel could take it');
      cell.become({ is: 'starting' });
      kernel = await Promise.race([
        this.loader.revive(caller, cell.spec.code),
        cell.ended().then(() => undefined),
      ]);
      if (!kernel || cell.outcome) return void this.skip([cell], 'the kernel ended before its turn');
    }
    if (this.stopForStaleness(cell, caller)) return;
    const { code, inputs, argv, replyChars } = cell.spec;
    const { language } = kernel.info;
    if (inputs && language !== 'python')
      return void this.end(cell, {
        status: 'error',
        error: problems.pythonOnly('inputs', language, 'Put the data in the code, or in a file.'),
      });
    this.execution = new Execution(
      cell,
      kernel,
      this.tenancy?.files?.during(code),
      this.header.sandbox?.timeoutS,
    );
    this.tenancy?.memory?.quicken();
    this.ledger.record({ t: 'start', cell: cell.number, at: Date.now() });
    kernel.execute({
      id: this.requestId(cell),
      cell: cell.number,
      code,
      inputs,
      argv: language === 'python' ? argv : undefined,
      room: Math.floor(replyChars * TABLE_SHARE),
    });
  }

  /** Nothing runs unawares on variables that lack the changes of finished cells. */
  private stopForStaleness(cell: Cell, caller: Caller | undefined): boolean {
    const { stale } = this.ledger.timeline;
    if (stale.length === 0 || (caller?.kind === 'person' && this.personWarnedOf === stale)) return false;
    if (caller?.kind === 'person') this.personWarnedOf = stale;
    else this.ledger.record({ t: 'warned' });
    this.end(cell, {
      status: 'skipped',
      error: problems.stale(cellsInWords(stale), cell.spec.key !== undefined),
    });
    this.skipWaiting(`cell ${cell.number}, ahead of it, did not run`);
    return true;
  }

  private requestId(cell: Cell): string {
    return `${this.header.id}.${cell.number}`;
  }

  private hear(event: KernelEvent, kernel: Kernel, current: boolean): void {
    if (event.type === 'exit' || event.type === 'settled') this.execution?.conclude();
    const execution = this.execution?.kernel === kernel ? this.execution : undefined;
    switch (event.type) {
      case 'exit':
        if (event.exit.leftRunning)
          this.ledger.record({ t: 'notice', text: describeLeftRunning(event.exit.leftRunning) });
        if (current)
          this.mourn(
            { ...event.exit, how: execution?.killed ?? this.tenancy?.memory?.verdict ?? event.exit.how },
            execution?.cell,
          );
        else if (execution) this.end(execution.cell, execution.verdict(undefined));
        break;
      case 'missed':
        this.ledger.record({
          t: 'notice',
          text: `Some output ${event.perhaps ? 'may have been' : 'was'} missed while contact with the kernel was broken.`,
        });
        break;
      case 'output': {
        const [session, number] = event.request.split('.');
        const cell = session === this.header.id ? this.ledger.cells.get(Number(number)) : undefined;
        if (cell) this.ledger.addOutput(cell, event.output);
        if (execution && cell === execution.cell && event.output.kind === 'error')
          execution.lastError = event.output;
        break;
      }
      default:
        if (!execution || event.request !== this.requestId(execution.cell)) break;
        if (event.type === 'busy') execution.begin();
        else if (event.type === 'settled') this.end(execution.cell, execution.verdictUnheard());
        else if (event.type === 'refused')
          this.end(execution.cell, {
            status: 'error',
            error: { ...event.problem, message: `${event.problem.message} The cell was not sent.` },
          });
        else if (event.type === 'done') execution.done(event, (verdict) => this.end(execution.cell, verdict));
        else this.ledger.record({ t: 'prompt', cell: execution.cell.number, prompt: event.prompt });
    }
  }

  private mourn(exit: Exit, running: Cell | undefined): void {
    const { ledger } = this;
    log(`The kernel of session ${this.header.id} ${describeExit(exit).how}`);
    if (running) this.end(running, { status: 'died', error: deathOf(exit, ledger) });
    else if (!ledger.timeline.loading) this.skipWaiting('the kernel ended before its turn');
    recordDeath(ledger, exit, running?.number);
    this.letGo();
  }

  private end(cell: Cell, verdict: Verdict): void {
    if (!this.line.delete(cell)) return;
    const execution = this.execution?.cell === cell ? this.execution : undefined;
    if (execution) {
      this.execution = undefined;
      this.ledger.outputOf(cell).save();
    }
    const at = Date.now();
    this.ledger.record({
      t: 'end',
      cell: cell.number,
      at,
      durationMs: at - (cell.startedAt ?? at),
      ...execution?.dispose(),
      ...verdict,
    });

    // A caller who stopped the cell dropped the queue then; what was sent since is meant to run.
    const stoppedByCaller =
      execution?.stop !== undefined &&
      !['timeout', 'memory'].includes(execution.stop) &&
      verdict.status === 'interrupted';
    if (verdict.status === 'ok' || stoppedByCaller) return;
    if (verdict.status !== 'skipped')
      this.skipWaiting(`cell ${cell.number}, ahead of it, ${ENDINGS[verdict.status]}`);
    else if (execution) this.skipWaiting(`cell ${cell.number}, ahead of it, did not run`);
  }

  private skip(cells: Cell[], why: string): Cell[] {
    for (const cell of cells)
      this.end(cell, { status: 'skipped', error: problems.skipped(why, cell.spec.key !== undefined) });
    return cells;
  }
}
