/** Where a home's local sockets go. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { fail, problems } from '../replies/errors/index.js';
import { makePrivateFolder, realPath } from '../util/files.js';

/** macOS allows a socket's path 103 bytes. This leaves room for a name. */
const MAX_FOLDER_BYTES = 80;

function digestOf(home: string): string {
  return createHash('sha256').update(realPath(home)).digest('hex').slice(0, 16);
}

/** An owner-only folder with a short path. It depends on no variable, which clients may not share. */
export function socketFolder(home: string): string {
  const inHome = path.join(realPath(home), 'run');
  const folder = Buffer.byteLength(inHome) <= MAX_FOLDER_BYTES ? inHome : `/tmp/kernelmux-${digestOf(home)}`;
  const stats = fs.lstatSync(makePrivateFolder(folder));
  if (!stats.isDirectory() || stats.uid !== process.getuid?.())
    fail(problems.system(`${folder} belongs to someone else`));
  if (stats.mode & 0o077) fs.chmodSync(folder, 0o700);
  return folder;
}
