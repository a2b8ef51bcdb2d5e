/** Writes changed cells into an `.ipynb`'s own text. Nothing else is parsed and written out again, so no other byte changes. */
import { isDeepStrictEqual } from 'node:util';
import { listOf, stringOf } from '../../util/values.js';
import { JsonText, keyOf, valueAt, type Indent, type Item, type Node } from './json-text.js';
import type { DraftCell, ParsedCell } from './types.js';

/** Where Python's `splitlines` ends a line. */
// eslint-disable-next-line no-control-regex -- these are the line ends
const AFTER_LINE_END = /(?<=[\n\v\f\x1c-\x1e\x85\u2028\u2029]|\r(?!\n))/;

/** Text as nbformat stores it. */
export function linesOf(text: string): string[] {
  return text === '' ? [] : text.split(AFTER_LINE_END);
}

export function ipynbWithCells(
  text: string,
  cells: ParsedCell[],
  drafts: DraftCell[],
  hasIds: boolean,
): string {
  const json = new JsonText(text);
  const list = valueAt(json.root, 'cells');
  if (!list) throw new Error('it has no list of cells');
  const own = json.indentIn(json.root, undefined);
  const indent = json.indentIn(list, own);
  const items = drafts.map((draft): Item => {
    const { from = -1 } = draft;
    const [node, cell] = [list.children?.[from], cells[from]];
    if (node && cell) return { from, text: changedCell(json, node, cell, draft, indent) };
    const model = cells.find(({ type }) => type === draft.type) ?? cells[0];
    const fields = {
      cell_type: draft.type,
      id: hasIds ? draft.id : undefined,
      metadata: {},
      source: sourceLike(model?.fields?.source, draft.source),
      ...(draft.type === 'code' && { execution_count: null, outputs: [] }),
    };
    const keys = Object.keys(model?.fields ?? {});
    return { text: json.value(fields, indent, isSorted(keys) ? [] : keys) };
  });
  return json.replaced(undefined, list, json.withItems(list, items, own));
}

function isSorted(keys: unknown[]): boolean {
  return isDeepStrictEqual(keys, keys.toSorted());
}

/** One string or a list of lines, with the line ends of the `old` source. */
function sourceLike(old: unknown, source: string): string | string[] {
  const usesCrlf = [old].flat().some((part) => stringOf(part).includes('\r\n'));
  const text = usesCrlf ? source.replaceAll('\n', '\r\n') : source;
  return typeof old === 'string' ? text : linesOf(text);
}

/** The fields that differ. One that is undefined goes. */
function changesOf({ type, source, fields = {} }: ParsedCell, draft: DraftCell): Map<string, unknown> {
  const changes = new Map<string, unknown>();
  if (draft.source !== source) changes.set('source', sourceLike(fields.source, draft.source));
  if (draft.type !== type) changes.set('cell_type', draft.type);
  if (draft.type !== 'code' && type === 'code')
    changes.set('execution_count', undefined).set('outputs', undefined);
  if (draft.type === 'code' && type !== 'code') changes.set('attachments', undefined);
  if (draft.type === 'code' && (draft.run ?? changes.size > 0))
    changes.set('execution_count', draft.run?.count ?? null).set('outputs', draft.run?.outputs ?? []);
  return new Map([...changes].filter(([key, value]) => !isDeepStrictEqual(fields[key], value)));
}

function changedCell(json: JsonText, node: Node, cell: ParsedCell, draft: DraftCell, own: Indent): string {
  const changes = changesOf(cell, draft);
  if (changes.size === 0) return json.of(node);
  const indent = json.indentIn(node, own);
  const properties = node.children ?? [];
  const items = properties.flatMap((property, from): (Item & { key: string })[] => {
    const [key, old] = [stringOf(keyOf(property)), property.children?.[1]];
    if (!changes.has(key) || !old) return [{ key, from, text: json.of(property) }];
    const value = changes.get(key);
    if (value === undefined) return [];
    const text =
      old.type === 'array' && Array.isArray(value)
        ? changedList(json, old, listOf(cell.fields?.[key]), value, indent)
        : json.value(value, indent);
    return [{ key, from, text: json.replaced(property, old, text) }];
  });
  for (const [key, value] of changes) {
    if (value === undefined || items.some((item) => item.key === key)) continue;
    const next = items.findIndex((item) => item.key > key);
    items.splice(next < 0 ? items.length : next, 0, {
      key,
      text: json.property(key, json.value(value, indent)),
    });
  }
  return json.withItems(node, items, own);
}

/** A line or an output that is as it was keeps its text, however that is escaped or ordered. */
function changedList(json: JsonText, node: Node, old: unknown[], values: unknown[], own: Indent): string {
  const indent = json.indentIn(node, own);
  const places = new Map(old.map((value, index) => [value, index]));
  const items = values.map((value, index): Item => {
    const from = isDeepStrictEqual(old[index], value) ? index : places.get(value);
    const kept = node.children?.[from ?? -1];
    return { from, text: kept ? json.of(kept) : json.value(value, indent) };
  });
  return json.withItems(node, items, own);
}
