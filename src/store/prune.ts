/** Clears the bulk data of ended sessions. Notebooks are kept elsewhere, and never touched. */
import fs from 'node:fs';
import path from 'node:path';
import { discard, isFile, namesIn, statOf } from '../core/files.js';
import { sessionPaths, sessionsFolder } from './layout.js';

/** A session is marked as ended only once its notebook is complete. */
export function pruneSessions(home: string, dryRun: boolean): { sessions: number; bytes: number } {
  const ended = namesIn(sessionsFolder(home))
    .map((id) => sessionPaths(home, id))
    .filter((paths) => isFile(paths.ended));
  let bytes = 0;
  for (const { folder } of ended) {
    for (const name of fs.readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
      const stats = statOf(path.join(folder, name));
      if (stats?.isFile()) bytes += stats.size;
    }
    if (!dryRun) discard(folder);
  }
  return { sessions: ended.length, bytes };
}
