/**
 * Makes this process the home's one supervisor, or finds that there is one.
 *
 * A candidate listens first, then renames a folder with its address to the next number, which
 * only one can do. It may try only when the current claim's socket is dead. So there is no lock
 * to go stale, and a supervisor that was killed is replaced at once.
 */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { discard, isDirectory, makePrivateFolder, namesIn } from '../util/files.js';
import { claimFile, claimsFolder, currentClaim, dial } from '../relay/handshake.js';
import { socketFolder } from '../store/sockets.js';

export interface Listener {
  server: net.Server;
  address: string;
}

/** A pipe's name is random, so nobody can have taken it first. Only its owner may write to it. */
export function newAddress(platform: NodeJS.Platform, home: string): string {
  if (platform === 'win32') return `\\\\.\\pipe\\kernelmux-${randomBytes(16).toString('hex')}`;
  return path.join(socketFolder(home), `${randomBytes(6).toString('hex')}.sock`);
}

/** Connections that arrive before it resolves go to `onConnection` as well. */
export async function claim(
  home: string,
  onConnection: (socket: net.Socket) => void,
): Promise<Listener | undefined> {
  const folder = makePrivateFolder(claimsFolder(home));
  const address = newAddress(process.platform, home);
  const server = net.createServer(onConnection).listen(address);
  await once(server, 'listening');
  if (process.platform !== 'win32') fs.chmodSync(address, 0o600);

  for (;;) {
    const current = currentClaim(home);
    if (current.address === address) break;
    const holder = await dial(current.address);
    if (holder) {
      holder.destroy();
      server.close();
      return undefined;
    }
    if (currentClaim(home).number !== current.number) continue;
    if (current.address !== undefined && process.platform !== 'win32') discard(current.address);
    propose(folder, path.join(folder, String(current.number + 1)), address);
  }
  const { number } = currentClaim(home);
  for (const name of namesIn(folder)) if (Number(name) < number) discard(path.join(folder, name));
  return { server, address };
}

function propose(folder: string, target: string, address: string): void {
  const draft = fs.mkdtempSync(path.join(folder, 'draft-'));
  try {
    fs.writeFileSync(claimFile(draft), JSON.stringify({ address, pid: process.pid }));
    fs.renameSync(draft, target);
  } catch (error) {
    discard(draft);
    if (!isDirectory(target)) throw error;
  }
}
