/** The ids by which REST clients know sessions and files. LibreChat accepts only 21 characters. */
import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Header } from '../store/records.js';
import type { FileInfo, Folder } from './folder.js';

const MAX_REMEMBERED = 20_000;
const IDS_PER_TURN = 500;
export const MAX_LISTED = 10_000;

function idOf(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 21);
}

export function sessionIdOf(header: Header): string {
  return header.run ? header.id : idOf(header.id);
}

/** An id cannot be turned back into its name, so those that were given out lately are remembered. */
export class FileIds {
  private readonly names = new Map<string, string>();

  idOf(name: string): string {
    const { names } = this;
    const id = idOf(name);
    names.set(id, name);
    for (const oldest of names.keys()) if (names.size <= MAX_REMEMBERED || !names.delete(oldest)) break;
    return id;
  }

  async nameOf(folder: Folder, id: string): Promise<string | undefined> {
    return this.names.get(id) ?? (await this.list(folder)).find((file) => file.id === id)?.name;
  }

  /** The folder's files at any depth, with their ids. */
  async list(folder: Folder): Promise<(FileInfo & { id: string })[]> {
    const files = [];
    for (const file of await allFiles(folder)) {
      files.push({ ...file, id: this.idOf(file.name) });
      if (files.length % IDS_PER_TURN === 0) await nextTurn();
    }
    return files;
  }
}

/** The files at any depth, nearest first, outside the folders that tools keep their caches in. */
async function allFiles(folder: Folder): Promise<FileInfo[]> {
  const [files, folders]: [FileInfo[], string[]] = [[], ['']];
  for (const name of folders) {
    for (const entry of (await folder.list(name, MAX_LISTED))?.entries ?? []) {
      if (files.length + folders.length > MAX_LISTED) return files;
      if (entry.type === 'file') files.push(entry);
      else if (entry.type === 'folder' && !/(^|\/)(\.[^/]*|__pycache__|node_modules)$/.test(entry.name))
        folders.push(entry.name);
    }
  }
  return files;
}
