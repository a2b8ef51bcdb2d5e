/** The connection to a kernel's shim (see kernels/kernelmux_kernel/shim). */
import net from 'node:net';
import path from 'node:path';
import { readJson } from '../../../util/files.js';
import { onLines } from '../../../util/lines.js';
import { deferred, within } from '../../../util/time.js';
import { parseJson, recordOf } from '../../../util/values.js';
import { EXIT_REASONS, type Exit } from '../../types.js';

const GREETING_MS = { port: 10_000, path: 2000 };

export function exitOf(record: unknown): Exit {
  const { code, signal, peak_bytes, reason } = recordOf(record);
  return {
    code: typeof code === 'number' ? code : undefined,
    signal: typeof signal === 'string' ? signal : undefined,
    peakBytes: typeof peak_bytes === 'number' ? peak_bytes : undefined,
    reason: EXIT_REASONS.find((known) => known === reason),
  };
}

export interface Shim {
  /** How the kernel ended; undefined if the shim went without saying. */
  ended: Promise<Exit | undefined>;
  send(command: 'interrupt' | 'stop' | 'release'): void;
  close(): void;
}

/**
 * The listener on a port must know the key, since ports are reused. Only the shim can listen on its path,
 * so one that is silent there is frozen or short of time, and its kernel has not ended.
 */
export async function connectShim(address: string | number, key: string): Promise<Shim | undefined> {
  const socket =
    typeof address === 'number' ? net.connect(address, '127.0.0.1').setNoDelay() : net.connect(address);
  const greeted = deferred<boolean>();
  const ended = deferred<Exit | undefined>();
  onLines(socket, (line) => {
    if (line === 'ok') greeted.resolve(true);
    else ended.resolve(exitOf(parseJson(line)));
  });
  socket.on('error', () => undefined);
  socket.on('close', () => {
    greeted.resolve(false);
    ended.resolve(undefined);
  });
  socket.write(`${key}\n`);
  const kind = typeof address === 'number' ? 'port' : 'path';
  if (!((await within(GREETING_MS[kind], greeted.promise)) ?? kind === 'path')) {
    socket.destroy();
    return undefined;
  }
  return {
    ended: ended.promise,
    send: (command) => void socket.write(`${command}\n`),
    close: () => void socket.destroy(),
  };
}

/** Stands in for a shim that has gone, with what it recorded. */
export function endedShim(folder: string): Shim {
  return {
    ended: Promise.resolve(exitOf(readJson(path.join(folder, 'exit.json')))),
    send: () => undefined,
    close: () => undefined,
  };
}
