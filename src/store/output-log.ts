/**
 * All that a kernel sent for a notebook whose outputs are to be stored in its file. A cell's own output lacks
 * colours and the middle of a long text, so this is kept beside it until they are stored.
 */
import fs from 'node:fs';
import path from 'node:path';
import type { RawOutput } from '../outputs/types.js';
import { discard } from '../util/files.js';
import { parseJson } from '../util/values.js';
import type { SessionPaths } from './layout.js';

const FORMAT = 1;
export const MAX_OUTPUT_LOG_BYTES = 200_000_000;

/** `tape` is how far the kernel's output spool had been read. */
interface Logged {
  cell: number;
  output: RawOutput;
  tape?: number;
}

/** A new supervisor reads the spool again from here, for the cell that was running. */
interface Resumed {
  cell: number;
  resumeAt: number;
}

type Line = Logged | Resumed | { format: number };

/** A log that lacks anything is deleted, so one that is there is whole. */
export class OutputLog {
  readonly file: string;

  /** `first` is the number of the notebook's first cell. */
  constructor({ folder }: SessionPaths, first: number) {
    this.file = path.join(folder, `outputs-${first}.jsonl`);
  }

  begin(): void {
    this.write({ format: FORMAT }, fs.constants.O_CREAT | fs.constants.O_TRUNC);
  }

  add(line: Logged | Resumed): void {
    this.write(line, fs.constants.O_APPEND);
  }

  private write(line: Line, flags: number): void {
    let descriptor: number | undefined;
    try {
      descriptor = fs.openSync(this.file, fs.constants.O_WRONLY | flags, 0o600);
      // The line before may have been cut short by a kill.
      fs.writeFileSync(descriptor, `\n${JSON.stringify(line)}`);
      if (fs.fstatSync(descriptor).size > MAX_OUTPUT_LOG_BYTES) discard(this.file);
    } catch {
      discard(this.file);
    } finally {
      if (descriptor !== undefined) fs.closeSync(descriptor);
    }
  }
}

export function loggedOutputs(log: Buffer): Logged[] {
  let outputs: Logged[] = [];
  for (const text of log.toString().split('\n')) {
    const line = parseJson(text) as Line | undefined;
    if (!line) continue;
    if ('output' in line) outputs.push(line);
    else if ('resumeAt' in line)
      outputs = outputs.filter(({ cell, tape = 0 }) => cell !== line.cell || tape <= line.resumeAt);
    else if (line.format > FORMAT) throw new Error('a later kernelmux kept its outputs');
  }
  return outputs;
}
