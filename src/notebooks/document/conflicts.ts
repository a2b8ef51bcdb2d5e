/** Keeps an edit from landing on something other than what its caller was shown. */
import { problems } from '../../replies/errors/index.js';
import type { Document, DocumentCell, EditRequest, FileOptions, Refusal } from './types.js';

const AMONG_COPIES = ':';

/**
 * By id: what changes when the cell does. Equal cells with no ids of their own are told apart only by their order,
 * so theirs also changes with the number of copies, and with the cell above.
 */
export function stampsOf(cells: DocumentCell[]): Map<string, string> {
  const copies = new Map<string, number>();
  for (const { digest } of cells) copies.set(digest, (copies.get(digest) ?? 0) + 1);
  return new Map(
    cells.map(({ id, digest, fields }, index) => {
      const isCopy = fields?.id !== id && copies.get(digest) !== 1;
      return [
        id,
        isCopy ? [digest, copies.get(digest), cells[index - 1]?.digest].join(AMONG_COPIES) : digest,
      ];
    }),
  );
}

/** The version decides, if one is given. Otherwise the cells that the edits name must be as they were seen. */
export function conflictOf(
  document: Document,
  { name, version, edits, seen }: FileOptions & EditRequest,
): Refusal | undefined {
  if (version === document.version) return undefined;
  const [was, is] = [new Map(seen), stampsOf(document.cells)];
  const differs = (id: string, isOverwritten: boolean): boolean => {
    const [before, now] = [was.get(id), is.get(id)];
    if (before === undefined || now === undefined || before === now) return false;
    return isOverwritten || (before + now).includes(AMONG_COPIES);
  };
  const cells = edits.flatMap(({ action, id = '', after = '' }) => [
    ...(differs(id, action === 'replace' || action === 'delete') ? [id] : []),
    ...(differs(after, false) ? [after] : []),
  ]);
  const named = [...new Set(cells)];
  return version === undefined && named.length === 0
    ? undefined
    : { refused: problems.notebookChanged(name, named), named };
}
