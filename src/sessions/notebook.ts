/**
 * Keeps a session's `.ipynb` current from its ledger, between calls.
 *
 * New cells replace only the end of the file, so a cell costs the same however many came before.
 */
import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../replies/errors/index.js';
import { bytesOf, makePrivateFolder } from '../util/files.js';
import { notebookFile } from '../store/layout.js';
import { closingOf, OPENING, partsOf, titleOf, type CellRecord } from '../notebooks/cells.js';
import { replaceEnd, stampOf, writeWhole } from '../notebooks/file.js';
import type { Cell } from './cell.js';
import type { Ledger } from './ledger.js';

const DELAY_MS = { cell: 250, output: 3000, retry: 5000 };
/** A change further back than this many cells has the whole file written again. */
const REACH = 50;
/** More than this is not held in memory, or written in one go. */
const IN_PLACE_BYTES = 4_000_000;
const TURN_MS = 2;

export function recordOfCell({ timeline }: Ledger, cell: Cell): CellRecord {
  const { number, spec, outcome, prompted, marks } = cell;
  return {
    number,
    spec,
    outcome,
    prompted,
    marks,
    ran: cell.startedAt !== undefined,
    undone: timeline.undone.has(number),
  };
}

/** `onCell` is told each cell's place in the file. */
export function* notebookParts(
  ledger: Ledger,
  onCell?: (cell: Cell, end: number) => void,
): Generator<string> {
  const opening = `${OPENING}${titleOf(ledger.header)}\n`;
  let offset = Buffer.byteLength(opening);
  yield opening;
  for (const cell of [...ledger.cells.values()]) {
    for (const part of partsOf(recordOfCell(ledger, cell), ledger.outputOf(cell))) {
      offset += Buffer.byteLength(part);
      yield part;
    }
    onCell?.(cell, offset);
  }
  yield closingOf(ledger.header, ledger.kernel);
}

export class LiveNotebook {
  /** Why the latest write failed, until one succeeds. */
  trouble: string | undefined;
  /** Where each cell ends in the file, by number. Empty until this process has written it whole. */
  private ends: number[] = [];
  private timer: { handle: NodeJS.Timeout; due: number } | undefined;
  private writing: Promise<void> = Promise.resolve();
  /** Rewriting a large file is put off, so that it takes a small share of the time. */
  private notBefore = 0;

  constructor(
    private readonly home: string,
    private readonly ledger: Ledger,
  ) {
    ledger.onChange = (onlyOutput) => this.schedule(onlyOutput ? DELAY_MS.output : DELAY_MS.cell);
    if (ledger.staleFrom !== Infinity) this.schedule(DELAY_MS.cell);
  }

  get file(): string {
    return this.ledger.notebook?.file ?? notebookFile(this.home, this.ledger.header, 1);
  }

  /** Resolves when the file is current, or could not be written. */
  flush(): Promise<void> {
    clearTimeout(this.timer?.handle);
    this.timer = undefined;
    return (this.writing = this.writing.then(() => this.write()));
  }

  /** Writes it a last time. */
  async close(): Promise<void> {
    await this.flush();
    clearTimeout(this.timer?.handle);
  }

  private schedule(delayMs: number): void {
    const due = Math.max(Date.now() + delayMs, this.notBefore);
    if (this.timer && this.timer.due <= due) return;
    clearTimeout(this.timer?.handle);
    this.timer = { due, handle: setTimeout(() => void this.flush(), due - Date.now()).unref() };
  }

  private async write(): Promise<void> {
    const { ledger } = this;
    // A session whose first kernel never starts leaves nothing behind.
    if (!ledger.kernel && ledger.lastStop === undefined) return;
    const from = Math.min(ledger.staleFrom, this.ends.length);
    try {
      if (ledger.staleFrom === Infinity && stampOf(this.file) !== undefined) return;
      ledger.staleFrom = Infinity;
      const inPlace = from >= this.ends.length - REACH && this.ends[from - 1] !== undefined;
      if (!inPlace || !(await this.append(from))) await this.rewrite();
      ledger.record({
        t: 'notebook',
        file: this.file,
        stamp: stampOf(this.file),
        current: ledger.staleFrom === Infinity,
      });
      this.trouble = undefined;
    } catch (error) {
      this.trouble = messageOf(error);
      this.ends = [];
      ledger.staleFrom = 1;
      this.schedule(DELAY_MS.retry);
    }
  }

  /** False if the change is too large, or the file is no longer as it was left. */
  private async append(from: number): Promise<boolean> {
    const { ledger, file } = this;
    const start = this.ends[from - 1] ?? 0;
    if ((this.ends.at(-1) ?? 0) - start > IN_PLACE_BYTES) return false;
    const parts: Buffer[] = [];
    let [offset, turn] = [start, performance.now()];
    for (let number = from, last = ledger.lastNumber; number <= last; number += 1) {
      const cell = ledger.cells.get(number);
      for (const part of cell ? partsOf(recordOfCell(ledger, cell), ledger.outputOf(cell)) : []) {
        parts.push(Buffer.from(part));
        offset += Buffer.byteLength(part);
        if (offset - start > IN_PLACE_BYTES) return false;
        if (performance.now() - turn < TURN_MS) continue;
        await nextTurn();
        turn = performance.now();
      }
      this.ends[number] = offset;
    }
    if (stampOf(file) !== ledger.notebook?.stamp) return false;
    ledger.record({ t: 'notebook', file });
    replaceEnd(file, start, Buffer.concat([...parts, Buffer.from(closingOf(ledger.header, ledger.kernel))]));
    return true;
  }

  private async rewrite(): Promise<void> {
    const began = Date.now();
    const ends: number[] = [];
    const parts = notebookParts(this.ledger, (cell, end) => (ends[cell.number] = end));
    await writeWhole(makePrivateFolder(path.dirname(this.file)), parts, () => {
      const file = this.isOurs() ? this.file : this.stepAside();
      this.ledger.record({ t: 'notebook', file });
      return file;
    });
    this.ends = ends;
    this.notBefore = Date.now() + (Date.now() - began) * 10;
  }

  private isOurs(): boolean {
    const { notebook } = this.ledger;
    const stamp = stampOf(this.file);
    if (stamp === undefined || stamp === notebook?.stamp) return true;
    // A write was cut short before its stamp was recorded. An editor would have laid the file out anew.
    return (
      notebook !== undefined && notebook.stamp === undefined && bytesOf(this.file).indexOf(OPENING) === 0
    );
  }

  private stepAside(): string {
    for (let copy = 2; ; copy += 1) {
      const file = notebookFile(this.home, this.ledger.header, copy);
      if (stampOf(file) !== undefined) continue;
      this.ledger.record({
        t: 'notice',
        text: `Someone edited ${this.file}, so it is left as it is. The notebook goes on in ${file}.`,
      });
      return file;
    }
  }
}
