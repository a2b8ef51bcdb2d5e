/** The server's own log. It never holds code, output, input or environment variables. */
import { channel, subscribe } from 'node:diagnostics_channel';
import fs from 'node:fs';
import path from 'node:path';
import { makePrivateFolder, statOf } from './files.js';

const ROTATE_AT_BYTES = 2_000_000;
/** Lines go nowhere in a process that has not called `startLog`, such as a relay or a program with the library. */
const LINES = channel('kernelmux.log');

export function logFile(home: string): string {
  return path.join(home, 'logs', 'kernelmux.log');
}

export function startLog(home: string): void {
  subscribe(LINES.name, (line) => append(logFile(home), String(line)));
}

export function log(message: string, error?: unknown): void {
  LINES.publish(error instanceof Error ? `${message}: ${error.stack ?? error.message}` : message);
}

function append(file: string, line: string): void {
  try {
    makePrivateFolder(path.dirname(file));
    if ((statOf(file)?.size ?? 0) > ROTATE_AT_BYTES) fs.renameSync(file, `${file}.1`);
    fs.appendFileSync(file, `${new Date().toISOString()} [${process.pid}] ${line}\n`, { mode: 0o600 });
  } catch {
    // With a full disk, answering calls matters more than the log.
  }
}
