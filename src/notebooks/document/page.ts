/** A page of a document's cells, for a model to read. */
import { textOf } from '../../outputs/display.js';
import { plain } from '../../outputs/screen.js';
import { clip, endLine, headOf } from '../../outputs/text.js';
import { count } from '../../util/format.js';
import { listOf, recordOf, stringOf } from '../../util/values.js';
import { stampsOf } from './conflicts.js';
import { selected } from './selection.js';
import type { Document, DocumentCell, Page, PageCell, PageRequest } from './types.js';

/** A preview has the first when many cells are asked for, and up to the second when few are. */
const PREVIEW_CHARS = { min: 300, max: 4000 };
const MAX_TAGS = 20;
/** Terminal codes are slow to act on, so only so much of an output is looked at. */
const MAX_OUTPUT_CHARS = 20_000;
const MAX_OUTPUTS = 50;

/** `offset` counts cells, and the parts of one whose source is longer than a page. */
export function pageOf(document: Document, { cells: choice, offset, room }: PageRequest): Page {
  const { cells: all, language, kernelspec, version } = document;
  const places = new Map(all.map(({ id }, index) => [id, index + 1]));
  const extent = `This notebook has ${count(all.length, 'cell')}.`;
  const numbers =
    choice === undefined
      ? places.values()
      : new Set(selected(choice, all.length, extent, (id) => places.get(id)).map(({ number }) => number));
  const parts = [...numbers].flatMap((number) => {
    const cell = all[number - 1];
    const sources = cell ? split(cell.source, Math.floor(room * 0.75)) : [];
    return sources.flatMap((source, index) =>
      cell ? { cell, number, source, index, of: sources.length } : [],
    );
  });
  const share = Math.floor(room / 4 / Math.max(parts.length, 1));
  const previewChars = Math.min(Math.max(share, Math.min(PREVIEW_CHARS.min, room / 8)), PREVIEW_CHARS.max);

  const page: Page = { language, kernelspec, version, total: all.length, cells: [], seen: [] };
  const stamps = stampsOf(all);
  let left = room;
  for (const { cell, number, source, index, of } of parts.slice(offset)) {
    const { id, type, tags, codeCell, title, fields } = cell;
    const shown: PageCell = {
      cell: number,
      id,
      type,
      code_cell: codeCell,
      source: source.toWellFormed(),
      ...(of > 1 && { part: index + 1, parts: of }),
      title: title?.slice(0, 200).toWellFormed(),
      tags:
        tags.length > 0 ? tags.slice(0, MAX_TAGS).map((tag) => tag.slice(0, 100).toWellFormed()) : undefined,
      execution_count: Number.isSafeInteger(fields?.execution_count)
        ? Number(fields?.execution_count)
        : undefined,
      output: index + 1 === of ? previewOf(cell, previewChars) : undefined,
    };
    left -= JSON.stringify(shown).length;
    if (left < 0 && page.cells.length > 0) return { ...page, nextOffset: offset + page.cells.length };
    page.cells.push(shown);
    page.seen.push([id, stamps.get(id) ?? '']);
  }
  return page;
}

function split(source: string, chars: number): string[] {
  const parts: string[] = [];
  let rest = source;
  do {
    parts.push(headOf(rest, chars));
    rest = rest.slice(parts.at(-1)?.length);
  } while (rest !== '');
  return parts;
}

function previewOf({ fields }: DocumentCell, chars: number): string | undefined {
  const outputs = listOf(fields?.outputs).map(recordOf);
  const omitted = outputs.splice(MAX_OUTPUTS / 2, outputs.length - MAX_OUTPUTS).length;
  const texts = outputs.map((output) => endLine(plain(clip(outputText(output), MAX_OUTPUT_CHARS).text)));
  if (omitted > 0) texts.splice(MAX_OUTPUTS / 2, 0, `[… ${count(omitted, 'output')} omitted …]\n`);
  const text = texts.join('').trimEnd();
  if (text.length <= chars) return text || undefined;
  return `${text.slice(0, chars * 0.6)} […] ${text.slice(-chars * 0.4)}`.toWellFormed();
}

function outputText({ output_type: kind, text, data, ename, evalue }: Record<string, unknown>): string {
  if (kind === 'stream') return textOf(text);
  if (kind === 'error') return `${stringOf(ename)}: ${stringOf(evalue)}`;
  const { 'text/plain': repr, ...others } = recordOf(data);
  const forms = Object.keys(others).join(', ');
  return [textOf(repr).trimEnd(), forms && `[${forms}]`].filter(Boolean).join(' ');
}
