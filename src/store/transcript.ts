/** A cell's full output as a text file. Past the limit it keeps the head and the tail. */
import fs from 'node:fs';
import path from 'node:path';
import { messageOf } from '../replies/errors/index.js';
import { discard, makePrivateFolder, writeAt } from '../util/files.js';
import { grouped } from '../util/format.js';

const MAX_TAIL_BYTES = 2_000_000;
const NOTE_BYTES = 120;

function characterStart(bytes: Buffer, index: number): number {
  while (index > 0 && ((bytes[index] ?? 0) & 0xc0) === 0x80) index -= 1;
  return index;
}

export class Transcript {
  /** Why the file is incomplete, if it is. */
  writeError: string | undefined;
  /** Text past the limit, of which only the latest is kept. */
  private overflow: Buffer[] = [];
  private overflowBytes = 0;
  private droppedBytes = 0;
  private exists: boolean;

  constructor(
    readonly file: string,
    private readonly limit: () => number,
    /** How much of the file is settled. What follows is a copy of the tail, and gets rewritten. */
    public bytes = 0,
    /** Undefined unless the last write failed. It counts the settled bytes that were lost, until the file has a note of them. */
    public lostBytes?: number,
  ) {
    this.exists = bytes > 0;
  }

  append(data: Buffer): void {
    const room =
      this.overflow.length > 0 ? 0 : Math.max(0, this.limit() - this.tailBytes() - NOTE_BYTES - this.bytes);
    if (room > 0) {
      const head = data.subarray(0, data.length > room ? characterStart(data, room) : data.length);
      this.settle(head);
      data = data.subarray(head.length);
    }
    if (data.length === 0) return;
    this.overflow.push(data);
    this.overflowBytes += data.length;
    for (
      let first = this.overflow[0];
      first && this.overflowBytes - first.length > this.tailBytes();
      first = this.overflow[0]
    ) {
      this.overflow.shift();
      this.overflowBytes -= first.length;
      this.droppedBytes += first.length;
    }
  }

  /** Brings the file up to date, given the text that is not settled yet. */
  sync(unsettled: Buffer[]): void {
    if (this.lostBytes && !this.settle(Buffer.alloc(0))) return;
    const rest = Buffer.concat([...this.overflow, ...unsettled]);
    const room = Math.max(this.limit() - this.bytes - NOTE_BYTES, this.tailBytes());
    const from = characterStart(rest, Math.max(0, rest.length - room));
    const dropped = this.droppedBytes + from;
    const note =
      dropped > 0 ? `\n[… ${grouped(dropped)} bytes were past the disk limit and are not kept …]\n` : '';
    const end = note ? Buffer.concat([Buffer.from(note), rest.subarray(from)]) : rest;
    this.lostBytes = this.write(end, true) ? undefined : 0;
  }

  clear(): void {
    if (this.exists) discard(this.file);
    this.exists = false;
    this.overflow = [];
    this.lostBytes = this.writeError = undefined;
    this.bytes = this.overflowBytes = this.droppedBytes = 0;
  }

  private settle(data: Buffer): boolean {
    const { lostBytes = 0 } = this;
    const note = `\n[… ${grouped(lostBytes)} bytes could not be written to the disk and are not kept …]\n`;
    const whole = lostBytes > 0 ? Buffer.concat([Buffer.from(note), data]) : data;
    const isWritten = this.write(whole, false);
    if (isWritten) this.bytes += whole.length;
    this.lostBytes = isWritten ? undefined : lostBytes + data.length;
    return isWritten;
  }

  private tailBytes(): number {
    return Math.min(MAX_TAIL_BYTES, Math.floor(this.limit() / 2));
  }

  private write(data: Buffer, isEnd: boolean): boolean {
    try {
      if (!this.exists) makePrivateFolder(path.dirname(this.file));
      const descriptor = fs.openSync(this.file, fs.constants.O_WRONLY | fs.constants.O_CREAT, 0o600);
      this.exists = true;
      try {
        writeAt(descriptor, data, this.bytes);
        if (isEnd) fs.ftruncateSync(descriptor, this.bytes + data.length);
      } finally {
        fs.closeSync(descriptor);
      }
      return true;
    } catch (error) {
      this.writeError = messageOf(error);
      return false;
    }
  }
}
