/** A session's header: the first line of its journal, with a copy beside it in case that line is damaged. */
import fs from 'node:fs';
import { codeOf, readJson } from '../util/files.js';
import { isRecord, parseJson, recordOf } from '../util/values.js';
import type { SessionPaths } from './layout.js';
import { JOURNAL_FORMAT, type Header } from './records.js';

/** A search reads thousands of headers, and a small buffer is not allocated anew. */
const USUAL_HEADER_BYTES = 2000;
const MAX_HEADER_BYTES = 65_536;

export type HeaderReading =
  | { kind: 'found'; header: Header }
  /** With `none`, the session's first record was never written. */
  | { kind: 'none' | 'laterFormat' | 'damaged' };

/** Undefined unless it is whole enough to be used, and is the header of the session with this id. */
export function asHeader(value: unknown, id: string): Header | undefined {
  const fields = recordOf(value);
  const { format, name, workspace, cwd, env, at, idleS } = fields;
  const isWhole =
    fields.t === 'session' &&
    fields.id === id &&
    [name, workspace, cwd, recordOf(env).name].every((text) => typeof text === 'string') &&
    [format, at, idleS].every((number) => typeof number === 'number');
  return isWhole ? (value as Header) : undefined;
}

function firstBytesOf(descriptor: number, amount: number): Buffer {
  const buffer = Buffer.allocUnsafe(amount);
  return buffer.subarray(0, fs.readSync(descriptor, buffer, 0, amount, 0));
}

/** Undefined if the file is missing or empty. */
function firstLineOf(file: string): string | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    let bytes = firstBytesOf(descriptor, USUAL_HEADER_BYTES);
    if (!bytes.includes('\n')) bytes = firstBytesOf(descriptor, MAX_HEADER_BYTES);
    const end = bytes.indexOf('\n');
    return bytes.length === 0 ? undefined : bytes.toString('utf8', 0, end < 0 ? undefined : end);
  } catch (error) {
    return ['ENOENT', 'ENOTDIR'].includes(codeOf(error)) ? undefined : '';
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** Nothing is guessed from a damaged line: one that had lost its `sandbox` would run confined code unconfined. */
export function readHeader({ id, journal, header: copy }: SessionPaths): HeaderReading {
  const line = firstLineOf(journal);
  if (line === undefined) return { kind: 'none' };
  for (const read of [() => parseJson(line), () => ({ t: 'session', ...recordOf(readJson(copy)) })]) {
    const value = read();
    if (isRecord(value) && Number(value.format) > JOURNAL_FORMAT) return { kind: 'laterFormat' };
    const header = asHeader(value, id);
    if (header) return { kind: 'found', header };
  }
  return { kind: 'damaged' };
}

/** The header of a session whose journal has been emptied or deleted. */
export function readHeaderCopy({ id, header }: SessionPaths): Header | undefined {
  return asHeader({ t: 'session', ...recordOf(readJson(header)) }, id);
}

/** Writes the copy, unless there is one. */
export function copyHeader(paths: SessionPaths, header: Header): void {
  if (readJson(paths.header) !== undefined) return;
  try {
    fs.writeFileSync(paths.header, JSON.stringify({ ...header, t: undefined }), { mode: 0o600 });
  } catch {
    // The disk is full. The next replay writes it.
  }
}
