/** An upload is written in the home first, so that one cut short leaves nothing in a session's folder. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { discard, makePrivateFolder, namesIn } from '../util/files.js';
import { isAlive } from '../util/process.js';
import type { Folder } from './folder.js';

/** Gives `work` a maker of paths, and deletes whatever is still at them afterwards. */
export async function withDrafts<T>(home: string, work: (draft: () => string) => Promise<T>): Promise<T> {
  const folder = makePrivateFolder(path.join(home, 'uploads'));
  for (const name of namesIn(folder)) if (!isAlive(Number.parseInt(name))) discard(path.join(folder, name));
  const drafts: string[] = [];
  try {
    return await work(() => {
      const draft = path.join(folder, `${process.pid}-${randomBytes(6).toString('hex')}`);
      drafts.push(draft);
      return draft;
    });
  } finally {
    drafts.forEach(discard);
  }
}

/** Writes a file into a folder, whole or not at all. True if it replaced one. */
export function putFile(
  home: string,
  folder: Folder,
  name: string,
  content: Buffer | Readable,
): Promise<boolean> {
  return withDrafts(home, async (newDraft) => {
    const draft = newDraft();
    await fs.promises.writeFile(draft, content);
    return folder.put(name, draft);
  });
}
