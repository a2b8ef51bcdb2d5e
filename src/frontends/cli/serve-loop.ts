/** Keeps `serve` listening. A supervisor listens for as long as this connection lasts, and the next takes the same port. */
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { claimsFolder, stopFile } from '../../relay/handshake.js';
import { problemOf } from '../../replies/errors/index.js';
import { isDirectory, statOf } from '../../util/files.js';
import type { ServeSettings } from '../mcp/admin.js';
import { Client } from './client.js';
import type { Context } from './command.js';

/** The pause between two tries doubles, and is none again once a try has lasted as long as the longest. */
const PAUSE_MS = { first: 100, longest: 5000 };

/** Call it before looking for a supervisor to stop. Then either `serve` sees the note, or its supervisor is found. */
export function noteStop(home: string): void {
  try {
    if (!isDirectory(claimsFolder(home))) fs.mkdirSync(claimsFolder(home), { mode: 0o700 });
    fs.writeFileSync(stopFile(home), '');
  } catch {
    // There is no home, or the disk cannot take even an empty file.
  }
}

/** Throws only if it never gets to listen. After that, it reports each new obstacle and tries again. */
export async function serveUntilStopped(
  context: Context,
  settings: ServeSettings,
  announce: (url: string) => void,
): Promise<void> {
  const lastStop = (): number | undefined => statOf(stopFile(context.options.home))?.mtimeMs;
  const stopBefore = lastStop();
  const wasStopped = (): boolean => ![stopBefore, undefined].includes(lastStop());
  let port: number | undefined;
  let obstacle: string | undefined;
  for (let pauseMs = 0; !wasStopped();) {
    const began = Date.now();
    let client: Client | undefined;
    try {
      client = await Client.openAsGiven(context);
      const { url } = await client.request<{ url: string }>('kernelmux/serve', {
        ...settings,
        port: port ?? settings.port,
      });
      if (wasStopped()) return;
      if (port === undefined) announce(url);
      else if (obstacle) process.stderr.write(`kernelmux: Serving ${url} again.\n`);
      [port, obstacle] = [Number(new URL(url).port || 80), undefined];
      await client.closed();
      if (client.stopped) return;
    } catch (error) {
      const { code, message } = problemOf(error);
      if (code === 'supervisor_stopped') return;
      if (code !== 'supervisor_restarted') {
        if (port === undefined) throw error;
        if (code !== obstacle) process.stderr.write(`kernelmux: Not serving, and trying again. ${message}\n`);
        obstacle = code;
      }
    } finally {
      client?.close();
    }
    if (!obstacle && Date.now() - began >= PAUSE_MS.longest) pauseMs = 0;
    for (const until = Date.now() + pauseMs; Date.now() < until && !wasStopped();)
      await sleep(PAUSE_MS.first);
    pauseMs = Math.min(pauseMs * 2 || PAUSE_MS.first, PAUSE_MS.longest);
  }
}
