/** Reads a Python script whose cells are marked with `# %%`, and writes changed cells into its own lines. */
import { scan } from '../../util/python-lines.js';
import { listOf, parseJson } from '../../util/values.js';
import type { DraftCell, ParsedCell, ParsedFile } from './types.js';

/** `# %%`, and the marks of exports from Jupyter and Databricks. */
export const MARK = /^#\s*(%%(?![a-z%])|In\s?\[[\d ]*\]:?|COMMAND -{5,}|<(code|markdown)cell>)/;
const PERCENT = /^#\s*%%/;
const TYPE = /\s*\[(markdown|md|raw)\]|<(markdown)cell>/;
/** What must stay at the top: `#!`, an encoding, and the blocks of jupytext and PEP 723. */
const HEADER =
  /^(#!.*\n)?(#.*coding[:=].*\n)?(# Databricks notebook source\n)?(\n*# (---|\/\/\/ \w+)\n(#.*\n)*?# (---|\/\/\/)\n)*\n*/;
/** jupytext can also keep Markdown in a string. */
const QUOTED = /^([rR]?("""|''')\n?)((?:(?!\2)[^])*?)(\n?\2)$/;

interface Line {
  text: string;
  /** Empty for a last line that has none. */
  end: string;
}

/** A cell's lines. `before` and `after` are blank. Only the first cell can lack a mark. */
interface Block {
  mark?: Line;
  before: Line[];
  body: Line[];
  after: Line[];
}

const isBlank = ({ text }: Line): boolean => text.trim() === '';
const hasCode = (lines: Line[]): boolean => lines.some(({ text }) => !/^\s*(#|$)/.test(text));
const textOf = (lines: Line[]): string => lines.map(({ text }) => text).join('\n');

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
  const headerLines = hasCode(top)
    ? (HEADER.exec(`${textOf(top)}\n`)?.[0] ?? '').split('\n').length - 1
    : top.length;
  const blocks = marks.map((at, index) => blockOf(lines.slice(at + 1, marks[index + 1]), lines[at]));
  if (headerLines < top.length) blocks.unshift(blockOf(top.slice(headerLines)));
  const cells = blocks.map(cellOf);
  const writer = new ScriptWriter(top.slice(0, headerLines), blocks, cells, lines);
  return { language: 'python', cells, withCells: (drafts) => writer.write(drafts) };
}

function cellOf({ mark, body }: Block): ParsedCell {
  const [, short, long] = TYPE.exec(mark?.text ?? '') ?? [];
  const type = (short ?? long ?? 'code').replace(/^md$/, 'markdown');
  const text = textOf(body);
  const tags = listOf(parseJson(/\btags=(\[.*?\])/.exec(mark?.text ?? '')?.[1] ?? ''));
  return {
    type,
    source: type === 'code' ? text : (QUOTED.exec(text)?.[3] ?? text.replace(/(?<![^\n])# ?/g, '')),
    tags: tags.filter((tag) => typeof tag === 'string'),
    isCode: type === 'code' && hasCode(body),
  };
}

class ScriptWriter {
  private readonly newline: string;

  constructor(
    private readonly header: Line[],
    private readonly blocks: Block[],
    private readonly cells: ParsedCell[],
    private readonly lines: Line[],
  ) {
    this.newline = lines.find(({ end }) => end !== '')?.end ?? '\n';
  }

  write(drafts: DraftCell[]): string {
    const { header, blocks, newline } = this;
    const blank = [this.line('')];
    const usual = blocks.length > 1 ? (blocks[0]?.after ?? blank) : blank;
    const last = header.at(-1);
    const lines = [
      ...header,
      ...(last && !isBlank(last) && blocks.length === 0 && drafts.length > 0 ? blank : []),
      ...drafts.flatMap((draft, index) => {
        const { from = -1 } = draft;
        const between = from === blocks.length - 1 ? usual : (blocks[from]?.after ?? usual);
        const after = index === drafts.length - 1 ? (blocks.at(-1)?.after ?? []) : between;
        return [...this.linesOf(draft, index === 0), ...after];
      }),
    ];
    const endsOpen = this.lines.at(-1)?.end === '';
    return lines
      .map(({ text, end }, index) => text + (endsOpen && index === lines.length - 1 ? '' : end || newline))
      .join('');
  }

  private line(text: string): Line {
    return { text, end: this.newline };
  }

  private linesOf(draft: DraftCell, isFirst: boolean): Line[] {
    const [block, cell] = [this.blocks[draft.from ?? -1], this.cells[draft.from ?? -1]];
    const keepsType = cell?.type === draft.type;
    const body =
      block && keepsType && cell.source === draft.source ? block.body : this.bodyOf(draft, block, keepsType);
    const needsNoMark = body === block?.body || (hasCode(body) && !HEADER.exec(`${textOf(body)}\n`)?.[0]);
    if (block && !block.mark && isFirst && keepsType && needsNoMark) return [...block.before, ...body];
    const mark =
      block?.mark && keepsType ? block.mark : this.line(this.markFor(draft.type, block?.mark?.text));
    return [mark, ...(block?.before ?? []), ...body];
  }

  /** A line that is as it was keeps its own end. */
  private bodyOf({ type, source }: DraftCell, block: Block | undefined, keepsType: boolean): Line[] {
    const old = block?.body ?? [];
    const [, opening, quote = '', , closing] =
      (keepsType && type !== 'code' && QUOTED.exec(textOf(old))) || [];
    const isQuoted = opening !== undefined && !source.includes(quote);
    const text = isQuoted ? `${opening}${source}${closing ?? ''}` : source;
    const kept = new Map(old.map((line) => [line.text, line]));
    return (text === '' ? [] : text.split('\n')).map((line) => {
      const forms =
        type === 'code' || isQuoted
          ? [line]
          : [`# ${line}`.replace(/^# $/, '#'), `# ${line}`, ...(line.startsWith(' ') ? [] : [`#${line}`])];
      return forms.map((form) => kept.get(form)).find(Boolean) ?? this.line(forms[0] ?? '');
    });
  }

  /** In the file's own style. An `old` mark keeps its title and options. */
  private markFor(type: string, old = ''): string {
    const marks = this.blocks.flatMap(({ mark }) => mark?.text ?? []);
    const percent = PERCENT.exec(marks[0] ?? '')?.[0] ?? '# %%';
    const plain = PERCENT.test(old) ? old.replace(TYPE, '') : percent;
    if (type !== 'code') return plain.replace(/(?=\s+\w+=)|\s*$/, ` [${type}]`);
    return marks.find((mark) => mark.includes('COMMAND ---')) ?? plain;
  }
}
