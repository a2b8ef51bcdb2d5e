/**
 * Gives an id to each cell that has none in its file, or shares one. The id comes from the cell's content, so
 * every reading gives the same. After an edit, `GivenIds` lets a cell keep the id of its old content.
 */
import { createHash } from 'node:crypto';
import { stringOf } from '../../util/values.js';
import type { DocumentCell, GivenIds, ParsedCell } from './types.js';

/** Looser than nbformat's rule, which some files break. It must fit in a list of ids. */
const USABLE_ID = /^[^\s,]{1,100}$/;

export function digestOf(type: string, source: string): string {
  return createHash('sha256').update(`${type}\0${source}`).digest('hex').slice(0, 12);
}

export function withIds(cells: ParsedCell[], given: GivenIds): DocumentCell[] {
  const taken = new Set<string>();
  const take = (id: unknown): string | undefined => {
    if (typeof id !== 'string' || !USABLE_ID.test(id) || taken.has(id)) return undefined;
    taken.add(id);
    return id;
  };
  const digests = cells.map(({ type, source }) => digestOf(type, source));
  const waiting = new Map<string, string[]>();
  for (const [key, id] of given.toReversed()) {
    const ids = waiting.get(key) ?? [];
    ids.push(id);
    waiting.set(key, ids);
  }
  const known = cells
    .map((cell, index) => take(waiting.get(keyOf(cell, digests[index] ?? ''))?.pop()))
    .map((id, index) => id ?? take(cells[index]?.fields?.id));

  const copies = new Map<string, number>();
  const derived = (digest: string): string => {
    for (;;) {
      const copy = (copies.get(digest) ?? 0) + 1;
      copies.set(digest, copy);
      const id = take(`c${digest.slice(0, 7)}${copy > 1 ? `-${copy}` : ''}`);
      if (id !== undefined) return id;
    }
  };
  let codeCells = 0;
  return cells.map((cell, index) => {
    const digest = digests[index] ?? '';
    const codeCell = cell.isCode ? ++codeCells : undefined;
    return { ...cell, digest, codeCell, id: known[index] ?? derived(digest) };
  });
}

/** What to keep, so that these cells have these ids at the next reading. */
export function givenIdsOf(cells: DocumentCell[]): GivenIds {
  const shared = new Set(cells.filter(({ id, fields }) => fields?.id !== id).map(({ fields }) => fields?.id));
  return cells
    .filter(({ fields }) => shared.has(fields?.id))
    .map((cell) => [keyOf(cell, cell.digest), cell.id]);
}

function keyOf({ fields }: ParsedCell, digest: string): string {
  return digest + stringOf(fields?.id).slice(0, 100);
}
