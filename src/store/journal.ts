/**
 * A session's append-only record. Writes reach the operating system at once and the disk within a
 * second. What a full disk refuses waits in memory, and is written when there is room again.
 */
import fs from 'node:fs';
import path from 'node:path';
import { messageOf } from '../replies/errors/index.js';
import { makePrivateFolder } from '../util/files.js';
import { isRecord, parseJson } from '../util/values.js';

/** `t` says which kind it is. */
export interface JournalRecord {
  t: string;
}

/** Where a record is in the file. */
export interface Span {
  offset: number;
  length: number;
}

const SYNC_MS = 800;
const NEWLINE = 0x0a;

function parseRecord(line: Buffer): JournalRecord | undefined {
  const record = parseJson(line.toString());
  return isRecord(record) && typeof record.t === 'string' ? { ...record, t: record.t } : undefined;
}

/**
 * Each line of a journal, without holding the file in memory. A damaged line has no record, and nor
 * has one whose place among the lines is in `skipped`, which is not even parsed.
 */
export function* readJournal(
  file: string,
  skipped: readonly number[] = [],
): Generator<[JournalRecord | undefined, Span]> {
  const descriptor = fs.openSync(file, 'r');
  try {
    let parts: Buffer[] = [];
    let [offset, length, place] = [0, 0, 0];
    const take = (part: Buffer): void => {
      length += part.length;
      if (!skipped.includes(place)) parts.push(part);
    };
    for (;;) {
      const buffer = Buffer.allocUnsafe(1 << 16);
      let chunk = buffer.subarray(0, fs.readSync(descriptor, buffer));
      if (chunk.length === 0) break;
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
        take(chunk.subarray(0, end));
        if (length > 0) yield [parseRecord(Buffer.concat(parts)), { offset, length }];
        if (length > 0) place += 1;
        [offset, length, parts] = [offset + length + 1, 0, []];
        chunk = chunk.subarray(end + 1);
      }
      take(chunk);
    }
    if (length > 0) yield [parseRecord(Buffer.concat(parts)), { offset, length }];
  } finally {
    fs.closeSync(descriptor);
  }
}

export class Journal {
  /** Why the latest write failed, until one succeeds. */
  writeError: string | undefined;
  /** Open only around activity, so that idle sessions hold no descriptor. */
  private descriptor: number | undefined;
  private timer: NodeJS.Timeout | undefined;
  private written: number;
  private size: number;
  private isTorn: boolean;
  private readonly waiting: Buffer[] = [];

  constructor(private readonly file: string) {
    makePrivateFolder(path.dirname(file));
    this.size = this.written = fs.fstatSync(this.open()).size;
    this.isTorn = this.size > 0 && this.bytesAt({ offset: this.size - 1, length: 1 })[0] !== NEWLINE;
  }

  get unwrittenBytes(): number {
    return this.size - this.written;
  }

  /** False for a record that another process has written since this was opened. */
  has({ offset, length }: Span): boolean {
    return offset + length <= this.size;
  }

  append(record: JournalRecord): Span {
    // A torn last line stays as it is. It is ended only now, since a mere reader may have found it half written.
    if (this.isTorn) this.add(Buffer.from('\n'));
    this.isTorn = false;
    const line = Buffer.from(`${JSON.stringify(record)}\n`);
    const span = { offset: this.size, length: line.length - 1 };
    this.add(line);
    return span;
  }

  read(span: Span): JournalRecord | undefined {
    return parseRecord(this.bytesAt(span));
  }

  close(): void {
    this.write();
    clearTimeout(this.timer);
    const { descriptor } = this;
    this.timer = this.descriptor = undefined;
    if (descriptor === undefined) return;
    fs.fdatasync(descriptor, (error) => {
      if (error) this.writeError = error.message;
      fs.close(descriptor, () => undefined);
    });
  }

  private open(): number {
    this.timer ??= setTimeout(() => {
      this.close();
      if (this.waiting.length > 0) this.write();
    }, SYNC_MS).unref();
    return (this.descriptor ??= fs.openSync(this.file, 'a+', 0o600));
  }

  private add(bytes: Buffer): void {
    this.waiting.push(bytes);
    this.size += bytes.length;
    this.write();
  }

  private write(): void {
    try {
      for (let next = this.waiting[0]; next; next = this.waiting[0]) {
        const done = fs.writeSync(this.open(), next);
        this.written += done;
        if (done < next.length) this.waiting[0] = next.subarray(done);
        else this.waiting.shift();
        this.writeError = undefined;
      }
    } catch (error) {
      this.writeError = messageOf(error);
    }
  }

  private bytesAt({ offset, length }: Span): Buffer {
    const bytes = Buffer.alloc(length);
    const onDisk = Math.min(length, Math.max(0, this.written - offset));
    if (onDisk > 0) fs.readSync(this.open(), bytes, 0, onDisk, offset);
    if (onDisk < length) Buffer.concat(this.waiting).copy(bytes, onDisk, Math.max(0, offset - this.written));
    return bytes;
  }
}
