/** Picks the cells of a document that are to run, each with the prose beside it. */
import type { Prose } from '../../store/records.js';
import { count } from '../../util/format.js';
import { isRecord } from '../../util/values.js';
import { selected } from './selection.js';
import { CELL_TYPES, type Document, type DocumentCell, type Runnable, type RunnableCell } from './types.js';

/** The journal keeps the prose twice, and a supervisor has it in memory. */
const MAX_PROSE_BYTES = 4_000_000;
const MAX_UNKNOWN = 10;
/** What an export says of its own session, and would be untrue of another. */
const OUR_PROSE = /^(---\n\n\*\*.*\*\*|# .*\n\nA kernelmux session in env .*)$/;

export function runnableOf(document: Document, choice: string | undefined): Runnable {
  const { cells: all, language, kernelspec, version } = document;
  const code = all.filter(({ isCode }) => isCode);
  const places = new Map(code.map(({ id, codeCell }) => [id, codeCell]));
  const extent = `This notebook has ${count(code.length, 'code cell')}.`;
  const wanted = (
    choice === undefined
      ? code.map((_, index) => ({ number: index + 1, isSingle: false }))
      : selected(choice, code.length, extent, (id) => places.get(id))
  ).flatMap(({ number, isSingle }) => {
    const cell = code[number - 1];
    return cell?.source.trim() ? [{ cell, index: number, runs: isSingle || !isSkipped(cell) }] : [];
  });

  const prose = proseByCell(document);
  let [room, proseLeftOut] = [MAX_PROSE_BYTES, 0];
  const fits = (text: Prose): boolean => {
    const left = room - Buffer.byteLength(JSON.stringify(text));
    if (left < 0) proseLeftOut += 1;
    else room = left;
    return left >= 0;
  };
  const kept = (texts: Prose[] = []): Prose[] | undefined => {
    const fitting = texts.splice(0).filter(fits);
    return fitting.length > 0 ? fitting : undefined;
  };
  const cells = wanted
    .filter(({ runs }) => runs)
    .map(({ cell, index }): RunnableCell => {
      const { above, below } = prose.get(cell) ?? {};
      const mayRaise = cell.tags.includes('raises-exception');
      return { index, code: cell.source, mayRaise, above: kept(above), below: kept(below) };
    });
  const unknown = all.flatMap(({ type }, index) => (isKnownType(type) ? [] : [{ cell: index + 1, type }]));
  return {
    language,
    kernelspec,
    version,
    cells,
    skipped: wanted.length - cells.length,
    unknown: unknown.slice(0, MAX_UNKNOWN),
    unknownCount: unknown.length,
    proseLeftOut,
  };
}

export function isKnownType(type: string): boolean {
  return CELL_TYPES.some((each) => each === type);
}

export function isSkipped({ tags }: DocumentCell): boolean {
  return tags.includes('skip-execution');
}

/** Prose belongs to the next cell that a whole run would run, and what is left to the last. */
function proseByCell({ cells, isExport }: Document): Map<DocumentCell, { above: Prose[]; below: Prose[] }> {
  const found = new Map<DocumentCell, { above: Prose[]; below: Prose[] }>();
  const waiting: Prose[] = [];
  for (const cell of cells) {
    const { type, source, isCode, fields: { attachments } = {} } = cell;
    if (source.trim() === '' || (isExport && OUR_PROSE.test(source))) continue;
    if (isCode && !isSkipped(cell)) found.set(cell, { above: waiting.splice(0), below: [] });
    if (type === 'markdown' || type === 'raw')
      waiting.push({
        source: source.toWellFormed(),
        isRaw: type === 'raw' || undefined,
        attachments: isRecord(attachments) ? attachments : undefined,
      });
  }
  const last = [...found.values()].at(-1);
  if (last) last.below = waiting;
  return found;
}
