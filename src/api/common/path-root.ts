import { isRestricted, type Caller } from '../../config/caller.js';
import type { Header } from '../../store/records.js';
import { isInside } from '../../util/files.js';

/** The folder that a caller's paths must stay in, if there is one. */
export function rootFor(caller: Caller, header: Header | undefined, file: string): string | undefined {
  if (isRestricted(caller)) return header?.folder ?? caller.options.workspace;
  const root = header?.sandbox?.root;
  return root !== undefined && isInside(root, file) ? root : undefined; // Confined code may have planted a link.
}
