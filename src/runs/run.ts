/** Snippets that each get a fresh process. It has a journal as a session does, and outlives its call. */
import path from 'node:path';
import PQueue from 'p-queue';
import type { Caller } from '../config/caller.js';
import { problemOf, problems } from '../replies/errors/index.js';
import { isInside, makePrivateFolder, realPath, statOf } from '../util/files.js';
import { log } from '../util/log.js';
import type { Cell } from '../sessions/cell.js';
import type { Ledger } from '../sessions/ledger.js';
import { walk } from '../sessions/watcher.js';
import { MOST_FILES, WrittenFiles } from '../sessions/written.js';
import type { Header, Outcome } from '../store/records.js';

export type Ending = Omit<Outcome, 'durationMs' | 'files' | 'moreFiles'>;

export interface Snippet {
  cell: Cell;
  ledger: Ledger;
  /** The run's, with this snippet's folder. */
  header: Header;
  caller: Caller;
  /** Fires when it must end. Its reason is the `Ending` to give. */
  signal: AbortSignal;
  /** Starts the clock of its time-out, once its own code is about to run. */
  begin: () => void;
}

/** Resolves when the snippet's process and its descendants have ended. */
export type Runner = (snippet: Snippet) => Promise<Ending>;

/** All runs together keep to the limit on kernels. */
const everyRun = new PQueue();

export class Run {
  private readonly stops = new Map<Cell, AbortController>();
  private written: WrittenFiles | undefined;
  done: Promise<unknown> = Promise.resolve();

  constructor(readonly ledger: Ledger) {}

  get header(): Header {
    return this.ledger.header;
  }

  get cells(): Cell[] {
    return [...this.ledger.cells.values()];
  }

  get isOver(): boolean {
    return this.cells.every(({ outcome }) => outcome);
  }

  start(caller: Caller, runner: Runner, workers: number): void {
    const { header } = this;
    if (!header.run?.scratch && !header.env.remote)
      this.written = new WrittenFiles(header.cwd, caller.options.home);
    const queue = new PQueue({ concurrency: workers });
    everyRun.concurrency = caller.options.maxKernels;
    const all = this.cells.map((cell) =>
      queue.add(() => everyRun.add(() => this.runOne(cell, caller, runner))),
    );
    this.done = Promise.allSettled(all).then(() => {
      this.written?.close();
      this.ledger.close();
    });
  }

  /** Ends these snippets, or all. Returns those that had not ended. */
  interrupt(only = this.cells): Cell[] {
    const open = only.filter(({ outcome }) => !outcome);
    for (const cell of open) {
      const stop = this.stops.get(cell);
      if (stop) stop.abort({ status: 'interrupted', error: problems.snippetInterrupted() } satisfies Ending);
      else this.end(cell, { status: 'skipped', error: problems.snippetSkipped('the run was interrupted') });
    }
    return open;
  }

  /** For one that an earlier supervisor left, whose processes ended with it. */
  abandon(): void {
    for (const cell of this.cells.filter(({ outcome }) => !outcome)) {
      if (cell.startedAt === undefined)
        this.end(cell, { status: 'skipped', error: problems.snippetSkipped('the supervisor ended') });
      else
        this.end(cell, {
          status: 'died',
          error: problems.snippetDied('was ended when its supervisor ended', ''),
          ...this.filesOf(cell),
        });
    }
  }

  private folderOf(cell: Cell): string {
    const { cwd, run } = this.header;
    return run?.scratch ? path.join(cwd, String(cell.number)) : cwd;
  }

  private async runOne(cell: Cell, caller: Caller, runner: Runner): Promise<void> {
    if (cell.outcome) return;
    const { ledger } = this;
    const stop = new AbortController();
    this.stops.set(cell, stop);
    const { timeoutS = 0 } = cell.spec;
    let timer: NodeJS.Timeout | undefined;
    let began = Date.now();
    const begin = (): void => {
      began = Date.now();
      timer = setTimeout(
        () => stop.abort({ status: 'timeout', error: problems.snippetTimeout(timeoutS) } satisfies Ending),
        timeoutS * 1000,
      );
    };
    const writes = this.written?.during(cell.spec.code);
    ledger.record({ t: 'start', cell: cell.number, at: began });
    let ending: Ending;
    try {
      const cwd = this.header.run?.scratch ? makePrivateFolder(this.folderOf(cell)) : this.header.cwd;
      ending = await runner({
        cell,
        ledger,
        header: { ...this.header, cwd },
        caller,
        signal: stop.signal,
        begin,
      });
    } catch (error) {
      const problem = problemOf(error);
      if (problem.code === 'internal_error') log('A snippet could not be run', error);
      ending = stop.signal.aborted ? (stop.signal.reason as Ending) : { status: 'error', error: problem };
    }
    clearTimeout(timer);
    ledger.outputOf(cell).save();
    this.end(cell, { ...ending, ...(writes?.finish() ?? this.filesOf(cell)) }, Date.now() - began);
  }

  private filesOf(cell: Cell): Pick<Outcome, 'files' | 'moreFiles'> {
    if (!this.header.run?.scratch) return {};
    const folder = this.folderOf(cell);
    const files = Array.from(walk(folder), ({ file }) => file)
      .sort()
      .flatMap((file) => {
        const stats = isInside(folder, realPath(file)) ? statOf(file) : undefined;
        return stats?.isFile() ? { path: file, bytes: stats.size } : [];
      });
    return files.length === 0
      ? {}
      : { files: files.slice(0, MOST_FILES), moreFiles: Math.max(0, files.length - MOST_FILES) || undefined };
  }

  private end(cell: Cell, outcome: Omit<Outcome, 'durationMs'>, durationMs = 0): void {
    this.ledger.record({ t: 'end', cell: cell.number, at: Date.now(), durationMs, ...outcome });
  }
}
