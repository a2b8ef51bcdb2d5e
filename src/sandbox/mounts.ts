/** Plans which paths a confined process can read and write. Bubblewrap and Seatbelt both use the plan. */
import fs from 'node:fs';
import path from 'node:path';
import { isInside } from '../util/files.js';
import type { Readable } from '../envs/trust.js';

export interface Mount {
  path: string;
  access: 'read' | 'write' | 'hide' | 'link';
  /** What is shown there, or linked to. */
  source: string;
  /** It lies where confined code could put a link in its place, so it must be opened without following one. */
  contested?: boolean;
}

export interface MountRequest {
  writable: string[];
  readable: Readable[];
  /** Read-only if they lie in a writable folder, and otherwise not shown at all. */
  guarded: string[];
  hidden: string[];
  /** Folders that other confined code can write. */
  exposed?: string[];
}

/** Outermost first, so that an inner mount overrides it. */
export function planMounts(
  { writable, readable, guarded, hidden, exposed = [] }: MountRequest,
  exists: (file: string) => boolean = fs.existsSync,
): Mount[] {
  const beneath = (root: string, file: string): boolean => file !== root && isInside(root, file);
  const isContested = (file: string): boolean => writable.some((root) => beneath(root, file));
  const as =
    (access: Mount['access']) =>
    (place: string): Mount => ({ path: place, access, source: place });
  const requested: Mount[] = [
    ...writable.map(as('write')),
    ...guarded.filter(isContested).map(as('read')),
    ...readable.map((each): Mount =>
      'source' in each
        ? { ...each, access: 'read' }
        : { path: each.path, access: 'link', source: each.target },
    ),
  ].filter((each) => exists(each.source) && !(isContested(each.path) && each.source !== each.path));
  const isShown = (file: string): boolean =>
    requested.some((each) => each.access !== 'link' && beneath(each.path, file));
  requested.push(...hidden.filter((each) => exists(each) && isShown(each)).map(as('hide')));

  // A folder above a guarded one could be renamed, and another made in its place. A mount cannot.
  for (const { path: file } of requested.filter((each) => each.access !== 'write')) {
    for (let folder = path.dirname(file); isContested(folder); folder = path.dirname(folder)) {
      if (
        !requested.some(
          (each) => each.access !== 'write' && isInside(each.path, folder) && isContested(each.path),
        )
      )
        requested.push(as('write')(folder));
    }
  }

  const mounts: Mount[] = [];
  for (const mount of requested.sort((a, b) => a.path.length - b.path.length)) {
    const around = mounts.findLast((each) => isInside(each.path, mount.path));
    const isCovered =
      around?.access === 'link' ||
      around?.path === mount.path ||
      (around?.access === 'read' && mount.access !== 'write' && mount.access !== 'hide');
    if (!isCovered)
      mounts.push({
        ...mount,
        contested: isContested(mount.path) || exposed.some((root) => beneath(root, mount.source)),
      });
  }
  return mounts;
}
