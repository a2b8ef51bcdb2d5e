/** Has workers turn a session's HTML, charts and long coloured output into text and pictures, one display at a time, and its cells in turn. */
import fs from 'node:fs';
import path from 'node:path';
import { MAX_DRAWN_CHARTS } from '../config/settings.js';
import type { Display } from '../outputs/types.js';
import type { Drawn } from '../render/charts/types.js';
import type { Preview } from '../render/protocol.js';
import type { WorkerPool } from '../render/pool.js';
import type { JobOutcome } from '../render/failure.js';
import type { Input } from '../render/worker-process.js';
import { charts } from '../replies/errors/charts.js';
import { failureInWords } from '../replies/errors/previews.js';
import type { CellOutput } from '../store/cell-output.js';
import { log } from '../util/log.js';
import { deferred, within } from '../util/time.js';

interface Host {
  session: string;
  outputOf(cell: number): CellOutput;
  complete(cell: number, key: number, outcome: JobOutcome<Preview>): void;
}

function sourceOf({ forms }: Display, mime: string, folder: string): Input {
  const form = forms[mime] ?? { value: '' };
  if ('file' in form) return fs.createReadStream(path.join(folder, form.file));
  return [Buffer.from(typeof form.value === 'string' ? form.value : JSON.stringify(form.value))];
}

function withDrawing(preview: Preview, drawn: JobOutcome<Drawn>): Preview {
  const { png, notes }: Drawn = 'result' in drawn ? drawn.result : notDrawn(failureInWords(drawn.failure));
  return { ...preview, text: [preview.text, ...notes].join('\n'), picture: png && { bytes: png, notes } };
}

function notDrawn(why: string): Drawn {
  return { notes: [charts.notDrawn(why)] };
}

function drawnIn(output: CellOutput): number {
  return output.entries().filter((entry) => entry.kind === 'display' && entry.display.drawn).length;
}

export class PreviewQueue {
  private workers: WorkerPool | undefined;
  private isAtWork = false;
  /** The cells that have displays with no text, each with the cell that last sent it one. */
  private readonly cells = new Map<number, number>();
  private readonly waits = new Set<() => void>();

  constructor(private readonly host: Host) {}

  start(workers: WorkerPool): void {
    this.workers = workers;
    void this.work();
  }

  /** Nothing more is journaled. */
  stop(): void {
    this.workers = undefined;
    for (const check of this.waits) check();
  }

  add(cell: number, sender = this.cells.get(cell) ?? cell): void {
    this.cells.set(cell, sender);
    queueMicrotask(() => void this.work());
  }

  /** Resolves when all that these cells showed or updated has its text, the time has passed or the signal fires. */
  async until(first: number, last: number, ms: number, signal: AbortSignal): Promise<void> {
    const isOurs = (cell: number): boolean => first <= cell && cell <= last;
    const isReady = (): boolean => !this.workers || ![...this.cells].some((pair) => pair.some(isOurs));
    if (isReady()) return;
    const ready = deferred();
    const check = (): void => void (isReady() && ready.resolve());
    this.waits.add(check);
    await within(ms, ready.promise, signal);
    this.waits.delete(check);
  }

  private async work(): Promise<void> {
    if (this.isAtWork) return;
    this.isAtWork = true;
    // A cell that is set again goes to the end, and so comes up again in this loop.
    for (const cell of this.cells.keys()) {
      if (!this.workers) break;
      let hasMore = false;
      try {
        await this.convertOne(cell, this.workers);
        hasMore = this.host.outputOf(cell).nextPending !== undefined;
      } catch (error) {
        log(`A preview of session ${this.host.session} could not be stored`, error);
      }
      const sender = this.cells.get(cell) ?? cell;
      this.cells.delete(cell);
      if (hasMore) this.cells.set(cell, sender);
      for (const check of this.waits) check();
    }
    this.isAtWork = false;
  }

  private async convertOne(cell: number, workers: WorkerPool): Promise<void> {
    const { host } = this;
    const { nextPending: display, folder } = host.outputOf(cell);
    if (!display?.pending) return;
    const { key, kind, form } = display.pending;
    const open = (): Input => sourceOf(display, form, folder);
    let outcome = await workers.run(host.session, kind, open, undefined);
    const isWanted = this.workers && !display.image && host.outputOf(cell).isPending(key);
    // The picture is a job of its own, so that a chart which is too costly to draw keeps its text.
    if (isWanted && 'result' in outcome && outcome.result.isChart && kind !== 'text' && kind !== 'script') {
      const drawn =
        drawnIn(host.outputOf(cell)) < MAX_DRAWN_CHARTS
          ? await workers.run(host.session, 'chart', open, kind)
          : { result: notDrawn(charts.tooMany(MAX_DRAWN_CHARTS)) };
      outcome = { result: withDrawing(outcome.result, drawn) };
    }
    if (this.workers) host.complete(cell, key, outcome);
  }
}
