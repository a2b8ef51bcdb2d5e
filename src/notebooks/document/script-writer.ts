/** Writes changed cells into a script's own lines. */
import { codeInto, commented } from './jupytext.js';
import { HEADER, isBlank, PERCENT, QUOTED, textOf, TYPE, type Block, type Line } from './script-lines.js';
import type { DraftCell, ParsedCell } from './types.js';

export class ScriptWriter {
  private readonly newline: string;

  constructor(
    private readonly header: Line[],
    private readonly blocks: Block[],
    private readonly cells: ParsedCell[],
    private readonly lines: Line[],
    private readonly hasComments: boolean,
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
    const usual = (keepsType ? block?.mark?.text : undefined) ?? this.markFor(draft.type, block?.mark?.text);
    const isSame = block !== undefined && keepsType && cell.source === draft.source;
    const { mark, body } = isSame
      ? { mark: usual, body: block.body }
      : this.changed(draft, usual, block?.body ?? [], keepsType);
    const standsAlone = isSame || (mark === usual && !HEADER.exec(`${textOf(body)}\n`)?.[0]);
    if (block && !block.mark && isFirst && keepsType && standsAlone) return [...block.before, ...body];
    return [{ text: mark, end: block?.mark?.end ?? this.newline }, ...(block?.before ?? []), ...body];
  }

  /** A line that is as it was keeps its own end, and its own way of being a comment. */
  private changed(
    { type, source }: DraftCell,
    mark: string,
    old: Line[],
    keepsType: boolean,
  ): { mark: string; body: Line[] } {
    const kept = new Map(old.map((line) => [line.text, line]));
    const linesIn = (text: string, formsOf = (line: string): string[] => [line]): Line[] =>
      (text === '' ? [] : text.split('\n'))
        .map(formsOf)
        .map((forms) => forms.map((form) => kept.get(form)).find(Boolean) ?? this.line(forms[0] ?? ''));
    if (type === 'code') {
      const written = codeInto(mark, source, this.hasComments);
      return { mark: written.mark, body: linesIn(written.body) };
    }
    const [, opening, quote = '', , closing = ''] = (keepsType && QUOTED.exec(textOf(old))) || [];
    if (opening !== undefined && !source.includes(quote))
      return { mark, body: linesIn(opening + source + closing) };
    return {
      mark,
      body: linesIn(source, (line) => [
        commented(line),
        `# ${line}`,
        ...(line.startsWith(' ') ? [] : [`#${line}`]),
      ]),
    };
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
