/** Reads a Python script whose cells are marked with `# %%`. */
import { scan } from '../../util/python-lines.js';
import { listOf, parseJson } from '../../util/values.js';
import { codeFrom, commentsMagics, uncommented } from './jupytext.js';
import { HEADER, isBlank, QUOTED, textOf, TYPE, type Block, type Line } from './script-lines.js';
import { ScriptWriter } from './script-writer.js';
import type { ParsedCell, ParsedFile } from './types.js';

/** `# %%`, Spyder's `# %%%`, and the marks of exports from Jupyter and Databricks. */
export const MARK = /^#\s*(%%+(?![a-z%])|In\s?\[[\d ]*\]:?\s*$|COMMAND -{5,}|<(code|markdown)cell>)/;
const TITLE = /^#\s*%%+(.*?)(\s\w+=|$)/;

/** A source as a script can hold it: blank lines at its ends belong to no cell. */
export function withoutBlankEnds(source: string): string {
  const { body } = blockOf(source.split('\n').map((text) => ({ text, end: '' })));
  return textOf(body);
}

function blockOf(lines: Line[], mark?: Line): Block {
  const end = lines.findLastIndex((line) => !isBlank(line)) + 1;
  const start = end === 0 ? 0 : lines.findIndex((line) => !isBlank(line));
  return { mark, before: lines.slice(0, start), body: lines.slice(start, end), after: lines.slice(end) };
}

export function parseScript(text: string): ParsedFile {
  const lines = [...text.matchAll(/([^\r\n]*)(\r\n|\r|\n|$)/g)]
    .filter(([whole]) => whole !== '')
    .map(([, line = '', end = '']): Line => ({ text: line, end }));
  const marks = [...scan(textOf(lines))].flatMap(([line, inString], index) =>
    !inString && MARK.test(line) ? [index] : [],
  );
  const top = lines.slice(0, marks[0]);
  const header = HEADER.exec(`${textOf(top)}\n`)?.[0] ?? '';
  const headerLines = top.slice(header.split('\n').length - 1).every(isBlank)
    ? top.length
    : header.split('\n').length - 1;
  const hasComments = commentsMagics(header);
  const blocks = marks.map((at, index) => blockOf(lines.slice(at + 1, marks[index + 1]), lines[at]));
  if (headerLines < top.length) blocks.unshift(blockOf(top.slice(headerLines)));
  const cells = blocks.map((block) => cellOf(block, hasComments));
  const writer = new ScriptWriter(top.slice(0, headerLines), blocks, cells, lines, hasComments);
  return { language: 'python', cells, withCells: (drafts) => writer.write(drafts) };
}

function cellOf(
  { mark: { text: mark } = { text: '', end: '' }, body }: Block,
  hasComments: boolean,
): ParsedCell {
  const [, short, long] = TYPE.exec(mark) ?? [];
  const type = (short ?? long ?? 'code').replace(/^md$/, 'markdown');
  const text = textOf(body);
  const tags = listOf(parseJson(/\btags=(\[.*?\])/.exec(mark)?.[1] ?? ''));
  const source =
    type === 'code' ? codeFrom(mark, text, hasComments) : (QUOTED.exec(text)?.[3] ?? uncommented(text));
  return {
    type,
    source,
    title: TITLE.exec(mark.replace(TYPE, ''))?.[1]?.trim() || undefined,
    tags: tags.filter((tag) => typeof tag === 'string'),
    isCode: type === 'code' && /^[ \t]*[^#\s]/m.test(source),
  };
}
