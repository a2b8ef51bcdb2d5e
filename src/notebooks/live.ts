/**
 * Keeps a session's `.ipynb` current from its store, between calls.
 *
 * New cells replace only the end of the file, so a cell costs the same however many came before.
 */
import { rename } from 'node:fs/promises';
import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../replies/errors/index.js';
import type { SessionNotebook } from '../sessions/session.js';
import type { SessionStore } from '../sessions/store.js';
import { notebookFile } from '../store/layout.js';
import { bytesOf, makePrivateFolder } from '../util/files.js';
import { closingOf, notebookParts, OPENING, partsOf } from './cells.js';
import { discardOrphanDrafts, replaceEnd, stampOf, writeWhole } from './file.js';
import { WidgetState } from './widget-state.js';

const DELAY_MS = { cell: 250, output: 3000, retry: 5000 };
/** A change further back than this many cells has the whole file written again. */
const REACH = 50;
/** More than this is not held in memory, or written in one go. */
const IN_PLACE_BYTES = 4_000_000;
const TURN_MS = 2;

export class LiveNotebook implements SessionNotebook {
  writeError: string | undefined;
  /** Where each cell ends in the file, by number. Empty until this process has written it whole. */
  private ends: number[] = [];
  private readonly widgets = new WidgetState();
  /** The first cell that has changed since the file was written. */
  private behindFrom: number;
  private timer: { handle: NodeJS.Timeout; due: number } | undefined;
  private writing: Promise<void> = Promise.resolve();
  /** Rewriting a large file is put off, so that it takes a small share of the time. */
  private notBefore = 0;

  constructor(
    private readonly home: string,
    private readonly store: SessionStore,
  ) {
    store.subscribe((update) => {
      if (update.type !== 'event') return;
      // A fork's inherited cells stand before its first.
      const changed = update.event.t === 'inherit' ? [1] : update.changed;
      if (changed.length === 0) return;
      this.behindFrom = changed.reduce((a, b) => Math.min(a, b), this.behindFrom);
      this.schedule(update.event.t === 'out' || update.event.t === 'view' ? DELAY_MS.output : DELAY_MS.cell);
    });
    this.behindFrom = store.state.notebookBehind ? 1 : Infinity;
    if (!store.state.notebookBehind) return;
    discardOrphanDrafts(path.dirname(notebookFile(home, store.header, 1)));
    this.schedule(DELAY_MS.cell);
  }

  get file(): string {
    return this.store.state.notebook?.file ?? notebookFile(this.home, this.store.header, 1);
  }

  flush(): Promise<void> {
    clearTimeout(this.timer?.handle);
    this.timer = undefined;
    return (this.writing = this.writing.then(() => this.write()));
  }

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
    const { store } = this;
    // A session whose first kernel never starts leaves nothing behind.
    if (!store.state.kernel && store.state.lastStop === undefined) return;
    const from = Math.min(this.behindFrom, this.ends.length);
    try {
      if (this.behindFrom === Infinity && stampOf(this.file) !== undefined) return;
      this.behindFrom = Infinity;
      const inPlace = from >= this.ends.length - REACH && this.ends[from - 1] !== undefined;
      if (!inPlace || !(await this.append(from))) await this.rewrite();
      store.record({
        t: 'notebook',
        file: this.file,
        stamp: stampOf(this.file),
        current: this.behindFrom === Infinity,
      });
      this.writeError = undefined;
    } catch (error) {
      this.writeError = messageOf(error);
      this.ends = [];
      this.behindFrom = 1;
      this.schedule(DELAY_MS.retry);
    }
  }

  /** False if the change is too large, or the file is no longer as it was left. */
  private async append(from: number): Promise<boolean> {
    const { store, file } = this;
    const start = this.ends[from - 1] ?? 0;
    if ((this.ends.at(-1) ?? 0) - start > IN_PLACE_BYTES) return false;
    const parts: Buffer[] = [];
    this.widgets.forgetFrom(from);
    let [offset, turn] = [start, performance.now()];
    for (let number = from, last = store.state.lastNumber; number <= last; number += 1) {
      const cell = store.state.cells.get(number);
      for (const part of cell ? partsOf(store, cell, this.widgets) : []) {
        parts.push(Buffer.from(part));
        offset += Buffer.byteLength(part);
        if (offset - start > IN_PLACE_BYTES) return false;
        if (performance.now() - turn < TURN_MS) continue;
        await nextTurn();
        turn = performance.now();
      }
      this.ends[number] = offset;
    }
    if (stampOf(file) !== store.state.notebook?.stamp) return false;
    store.record({ t: 'notebook', file });
    replaceEnd(
      file,
      start,
      Buffer.concat([...parts, Buffer.from(closingOf(store.header, store.state.kernel, this.widgets))]),
    );
    return true;
  }

  private async rewrite(): Promise<void> {
    const began = Date.now();
    const ends: number[] = [];
    this.widgets.forgetFrom(0);
    const parts = notebookParts(this.store, (cell, end) => (ends[cell] = end), this.widgets);
    const target = (): string => {
      const file = this.isOurs() ? this.file : this.stepAside();
      this.store.record({ t: 'notebook', file });
      return file;
    };
    // Replacing a large file takes long, and nothing else here writes this one meanwhile.
    await writeWhole(makePrivateFolder(path.dirname(this.file)), parts, target, { rename });
    this.ends = ends;
    this.notBefore = Date.now() + (Date.now() - began) * 10;
  }

  private isOurs(): boolean {
    const { notebook } = this.store.state;
    const stamp = stampOf(this.file);
    if (stamp === undefined || stamp === notebook?.stamp) return true;
    // A write was cut short before its stamp was recorded. An editor would have laid the file out anew.
    return (
      notebook !== undefined && notebook.stamp === undefined && bytesOf(this.file).indexOf(OPENING) === 0
    );
  }

  private stepAside(): string {
    for (let copy = 2; ; copy += 1) {
      const file = notebookFile(this.home, this.store.header, copy);
      if (stampOf(file) !== undefined) continue;
      this.store.notify({ kind: 'notebookEdited', file: this.file, next: file });
      return file;
    }
  }
}
