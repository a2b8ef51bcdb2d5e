/** Clears the bulk data of ended sessions. Notebooks are kept elsewhere, and never touched. */
import fs from 'node:fs';
import path from 'node:path';
import { discard, isFile, namesIn } from '../util/files.js';
import { readHeader } from './header.js';
import { sessionPaths, sessionsFolder, type SessionPaths } from './layout.js';

function bytesUnder(file: string): number {
  const stats = fs.lstatSync(file, { throwIfNoEntry: false });
  return stats?.isDirectory()
    ? namesIn(file).reduce((sum, name) => sum + bytesUnder(path.join(file, name)), 0)
    : (stats?.size ?? 0);
}

function folderOf(paths: SessionPaths): string[] {
  const reading = readHeader(paths);
  return reading.kind === 'found' && reading.header.folder !== undefined ? [reading.header.folder] : [];
}

/** A session is marked as ended only once its notebook is complete. A fork may still use its folder. */
export function pruneSessions(home: string, dryRun: boolean): { sessions: number; bytes: number } {
  const all = namesIn(sessionsFolder(home)).map((id) => sessionPaths(home, id));
  const ended = all.filter((paths) => isFile(paths.ended));
  const used = new Set(all.filter((paths) => !ended.includes(paths)).flatMap(folderOf));
  const folders = new Set([
    ...ended.map(({ folder }) => folder),
    ...ended.flatMap(folderOf).filter((folder) => !used.has(folder)),
  ]);
  const bytes = [...folders].reduce((sum, folder) => sum + bytesUnder(folder), 0);
  if (!dryRun) folders.forEach(discard);
  return { sessions: ended.length, bytes };
}
