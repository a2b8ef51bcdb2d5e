/** The server's own log. It never holds code, output, input or environment variables. */
import fs from 'node:fs';
import path from 'node:path';
import { makePrivateFolder, statOf } from './files.js';

const ROTATE_AT_BYTES = 2_000_000;

let file: string | undefined;

export function logFile(home: string): string {
  return path.join(home, 'logs', 'kernelmux.log');
}

export function startLog(home: string): void {
  file = logFile(home);
}

export function log(message: string, error?: unknown): void {
  if (file === undefined) return;
  const detail = error instanceof Error ? `: ${error.stack ?? error.message}` : '';
  try {
    makePrivateFolder(path.dirname(file));
    if ((statOf(file)?.size ?? 0) > ROTATE_AT_BYTES) fs.renameSync(file, `${file}.1`);
    fs.appendFileSync(file, `${new Date().toISOString()} [${process.pid}] ${message}${detail}\n`, {
      mode: 0o600,
    });
  } catch {
    // With a full disk, answering calls matters more than the log.
  }
}
