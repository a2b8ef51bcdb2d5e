/**
 * The few lines of a journal that a search needs: every cell, and the last of some other kinds. They are found
 * by how they start, and parsed only when asked for. A long journal's are kept beside it as a cache, so that the
 * next search reads only what was added.
 */
import fs from 'node:fs';
import * as z from 'zod';
import { readJson, replaceFile } from '../util/files.js';
import type { SessionPaths } from './layout.js';

const FORMAT = 1;
const CHUNK_BYTES = 1 << 20;
/** Less than this is read about as soon as a cache. */
const CACHE_FROM_BYTES = 200_000;
const NEWLINE = 0x0a;
const LAST = ['end', 'kernel', 'notebook'] as const;

const stored = z.object({
  format: z.literal(FORMAT),
  /** How much of the journal it covers. The next byte ends a line. */
  bytes: z.int().min(0),
  cells: z.array(z.string()),
  last: z.partialRecord(z.enum(LAST), z.string()),
});

export type Outline = z.infer<typeof stored>;

function startOf(type: string): Buffer {
  return Buffer.from(`\n{"t":"${type}",`);
}

export class OutlineReader {
  private buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  private readonly cell = startOf('cell');

  /** Throws if the journal cannot be read. */
  read(paths: SessionPaths): Outline {
    const descriptor = fs.openSync(paths.journal, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    try {
      const { size } = fs.fstatSync(descriptor);
      const cached = size > CACHE_FROM_BYTES ? stored.safeParse(readJson(paths.outline)).data : undefined;
      const outline: Outline =
        cached && cached.bytes < size ? cached : { format: FORMAT, bytes: 0, cells: [], last: {} };
      const began = outline.bytes;
      while (this.advance(descriptor, outline));
      if (outline.bytes - began > CACHE_FROM_BYTES) keep(paths, outline);
      return outline;
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** Takes in the next whole lines. False at the end. */
  private advance(descriptor: number, outline: Outline): boolean {
    const { buffer, cell } = this;
    const size = fs.readSync(descriptor, buffer, 0, buffer.length, outline.bytes);
    const lines = buffer.subarray(0, buffer.subarray(0, size).lastIndexOf(NEWLINE) + 1);
    const lineAt = (at: number): string => lines.toString('utf8', at + 1, lines.indexOf(NEWLINE, at + 1));
    for (let at = lines.indexOf(cell); at >= 0; at = lines.indexOf(cell, at + 1))
      outline.cells.push(lineAt(at));
    for (const type of LAST) {
      const at = lines.lastIndexOf(startOf(type));
      if (at >= 0) outline.last[type] = lineAt(at);
    }
    if (lines.length > 1) outline.bytes += lines.length - 1;
    else if (size === buffer.length) this.buffer = Buffer.allocUnsafe(buffer.length * 2);
    return size === buffer.length;
  }
}

function keep({ outline: file }: SessionPaths, outline: Outline): void {
  try {
    replaceFile(file, JSON.stringify(outline), { flush: false });
  } catch {
    // The disk is full, or the session was pruned. The next search reads the journal again.
  }
}
