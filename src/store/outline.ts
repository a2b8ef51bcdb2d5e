/**
 * What a search needs of a session: its notes and code, read from the few lines of its journal that have them.
 * A long journal's outline is kept beside it as a cache, so that the next search reads only what was added.
 */
import fs from 'node:fs';
import * as z from 'zod';
import { readJson, replaceFile } from '../util/files.js';
import { listOf, parseJson, recordOf, stringOf } from '../util/values.js';
import type { SessionPaths } from './layout.js';
import { withSpec } from './topic.js';

const FORMAT = 1;
const CHUNK_BYTES = 1 << 20;
/** Less than this is read sooner than a cache is written. */
const CACHE_FROM_BYTES = 200_000;
const NEWLINE = 0x0a;
const [CELL, END, KERNEL, NOTEBOOK] = ['cell', 'end', 'kernel', 'notebook'].map((type) =>
  Buffer.from(`\n{"t":"${type}",`),
) as [Buffer, Buffer, Buffer, Buffer];

const text = z.string().optional();
const stored = z.object({
  format: z.literal(FORMAT),
  /** How much of the journal it covers. The next byte ends a line. */
  bytes: z.int().min(0),
  lastActive: z.number(),
  topic: z.object({ firstNote: text, lastNote: text, code: text, files: z.array(z.string()).optional() }),
  notebook: text,
  kernel: z.object({ python: text, language: text, version: text }).optional(),
  /** Each cell's number, and its notes, its code and the notebook that it came from. */
  cells: z.array(z.tuple([z.int(), z.string()])),
});

export type Outline = z.infer<typeof stored>;

export class OutlineReader {
  private buffer = Buffer.allocUnsafe(CHUNK_BYTES);

  /** Throws if the journal cannot be read. */
  read(paths: SessionPaths): Outline {
    const descriptor = fs.openSync(paths.journal, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    try {
      const { size } = fs.fstatSync(descriptor);
      const cached = size > CACHE_FROM_BYTES ? stored.safeParse(readJson(paths.outline)).data : undefined;
      const outline =
        cached && cached.bytes < size
          ? cached
          : ({ format: FORMAT, bytes: 0, lastActive: 0, topic: {}, cells: [] } satisfies Outline);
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
    const { buffer } = this;
    const size = fs.readSync(descriptor, buffer, 0, buffer.length, outline.bytes);
    const end = buffer.subarray(0, size).lastIndexOf(NEWLINE);
    if (end > 0) {
      takeIn(buffer.subarray(0, end + 1), outline);
      outline.bytes += end;
    } else if (size === buffer.length) this.buffer = Buffer.allocUnsafe(buffer.length * 2);
    return size === buffer.length;
  }
}

function takeIn(lines: Buffer, outline: Outline): void {
  const recordAt = (at: number): Record<string, unknown> => {
    const record = recordOf(
      at >= 0 && parseJson(lines.toString('utf8', at + 1, lines.indexOf(NEWLINE, at + 1))),
    );
    if (typeof record.at === 'number' && record.at < 8e15)
      outline.lastActive = Math.max(outline.lastActive, record.at);
    return record;
  };
  for (let at = lines.indexOf(CELL); at >= 0; at = lines.indexOf(CELL, at + 1)) {
    const { cell, code, above, below, batch } = recordAt(at);
    if (!Number.isSafeInteger(cell) || typeof code !== 'string') continue;
    const [before, after] = [proseOf(above), proseOf(below)];
    const file = stringOf(recordOf(batch).file);
    outline.topic = withSpec(outline.topic, { code, above: before, batch: { file: file || undefined } });
    const texts = [
      ...before.map(({ source }) => source),
      code,
      ...after.map(({ source }) => source),
      file.replace(/^.*[/\\]/, ''),
    ];
    outline.cells.push([Number(cell), texts.join('\n')]);
  }
  recordAt(lines.lastIndexOf(END));
  const { t: isKernel, python, language = 'python', version } = recordAt(lines.lastIndexOf(KERNEL));
  if (isKernel)
    outline.kernel = {
      python: stringOf(python) || undefined,
      language: stringOf(language),
      version: stringOf(version),
    };
  outline.notebook = stringOf(recordAt(lines.lastIndexOf(NOTEBOOK)).file) || outline.notebook;
}

function proseOf(list: unknown): { source: string; isRaw?: true }[] {
  return listOf(list)
    .map(recordOf)
    .map(({ source, isRaw }) => ({ source: stringOf(source), isRaw: isRaw === true || undefined }));
}

function keep({ outline: file }: SessionPaths, outline: Outline): void {
  try {
    replaceFile(file, JSON.stringify(outline), { flush: false });
  } catch {
    // The disk is full, or the session was pruned. The next search reads the journal again.
  }
}
