/**
 * Gives an id to each cell that has none in its file, or shares one. The id comes from the cell's content, so
 * every reading gives the same. After an edit, `GivenIds` lets a cell keep the id of its old content.
 */
import { createHash } from 'node:crypto';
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
  for (const [digest, id] of given.toReversed()) {
    const ids = waiting.get(digest) ?? [];
    ids.push(id);
    waiting.set(digest, ids);
  }
  const known = cells
    .map(({ fields }) => take(fields?.id))
    .map((id, index) => id ?? take(waiting.get(digests[index] ?? '')?.pop()));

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
  const own = new Set<unknown>();
  return cells.flatMap(({ id, digest, fields }): GivenIds => {
    const isOwn = fields?.id === id && !own.has(id);
    own.add(fields?.id);
    return isOwn ? [] : [[digest, id]];
  });
}
