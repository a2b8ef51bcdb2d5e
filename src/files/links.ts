/** The ids by which REST clients know sessions and files. LibreChat accepts only 21 characters. */
import { createHash } from 'node:crypto';
import type { Caller } from '../config/caller.js';
import type { Header } from '../store/records.js';
import type { FileInfo, Folder } from './folder.js';

/** An id cannot be turned back into its name, so those that were given out lately are remembered. */
const names = new Map<string, string>();
const REMEMBERED = 20_000;
export const MOST_LISTED = 10_000;

function idOf(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 21);
}

const sessionIds = new WeakMap<Header, string>();

export function sessionIdOf(header: Header): string {
  const id = sessionIds.get(header) ?? idOf(header.id);
  sessionIds.set(header, id);
  return id;
}

export function fileIdOf(name: string): string {
  const id = idOf(name);
  names.set(id, name);
  for (const oldest of names.keys()) if (names.size <= REMEMBERED || !names.delete(oldest)) break;
  return id;
}

/** Undefined for a local client, which has the path. */
export function linkTo({ owner }: Caller, header: Header, name: string): string | undefined {
  return (
    owner && `${owner.origin}/download/${header.run ? header.id : sessionIdOf(header)}/${fileIdOf(name)}`
  );
}

/** The files at any depth, nearest first, outside the folders that tools keep their caches in. */
export async function allFiles(folder: Folder): Promise<FileInfo[]> {
  const [files, folders]: [FileInfo[], string[]] = [[], ['']];
  for (const name of folders) {
    for (const entry of (await folder.list(name)) ?? []) {
      if (files.length + folders.length > MOST_LISTED) return files;
      if (entry.type === 'file') files.push(entry);
      else if (entry.type === 'folder' && !/(^|\/)(\.[^/]*|__pycache__|node_modules)$/.test(entry.name))
        folders.push(entry.name);
    }
  }
  return files;
}

export async function nameWithId(folder: Folder, id: string): Promise<string | undefined> {
  return names.get(id) ?? (await allFiles(folder)).find(({ name }) => idOf(name) === id)?.name;
}
