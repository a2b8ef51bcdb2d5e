/** What takes the room in a home. Every step is asynchronous, so a scan holds up no call. */
import fs from 'node:fs';
import path from 'node:path';
import { sessionsFolder } from './layout.js';

const AT_ONCE = 16;

export interface SessionUsage {
  id: string;
  isEnded: boolean;
  checkpoints: number;
  /** Its journal, full outputs and images. */
  history: number;
}

/** In bytes. */
export interface Usage {
  total: number;
  sessions: SessionUsage[];
  /** The rest, by the name of each file or folder in the home. */
  others: Map<string, number>;
}

export interface FoundFile {
  /** The folders between the root and the file. */
  parents: string[];
  name: string;
  stats: fs.Stats;
}

/** It follows no link below the root, and passes over what it cannot read. */
export async function* filesUnder(root: string, isDeep = true): AsyncGenerator<FoundFile> {
  const folders: string[][] = [[]];
  for (let parents = folders.pop(); parents; parents = folders.pop()) {
    const folder = path.join(root, ...parents);
    for await (const names of batchesIn(folder)) {
      const all = await Promise.all(
        names.map((name) => fs.promises.lstat(path.join(folder, name)).catch(() => undefined)),
      );
      for (const [index, name] of names.entries()) {
        const stats = all[index];
        if (stats?.isDirectory() === false) yield { parents, name, stats };
        else if (stats && isDeep) folders.push([...parents, name]);
      }
    }
  }
}

async function* batchesIn(folder: string): AsyncGenerator<string[]> {
  let names: string[] = [];
  try {
    for await (const { name } of await fs.promises.opendir(folder)) {
      if (names.push(name) < AT_ONCE) continue;
      yield names;
      names = [];
    }
  } catch {
    // It was removed meanwhile, or is not ours to read.
  }
  yield names;
}

export async function bytesUnder(folder: string): Promise<number> {
  let bytes = 0;
  for await (const { stats } of filesUnder(folder)) bytes += stats.size;
  return bytes;
}

export async function measureHome(home: string): Promise<Usage> {
  const sessionsName = path.basename(sessionsFolder(home));
  const [sessions, others] = [new Map<string, SessionUsage>(), new Map<string, number>()];
  let total = 0;
  for await (const { parents, name, stats } of filesUnder(home)) {
    const [top = name, id, part] = parents;
    // A fork has links to the chunks of its source, so they share the count.
    const bytes = part === 'checkpoints' ? Math.round(stats.size / Math.max(stats.nlink, 1)) : stats.size;
    total += bytes;
    if (top !== sessionsName || id === undefined) {
      others.set(top, (others.get(top) ?? 0) + bytes);
      continue;
    }
    const session = sessions.get(id) ?? { id, isEnded: false, checkpoints: 0, history: 0 };
    sessions.set(id, session);
    session[part === 'checkpoints' ? part : 'history'] += bytes;
    if (part === undefined && name === 'ended') session.isEnded = true;
  }
  return { total, sessions: [...sessions.values()], others };
}
