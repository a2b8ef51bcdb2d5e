/** Python scripts whose cells are marked with `# %%`. */
import { inputsCode, isUnsafeToRerun, type CellRecord } from './cells.js';

/** `# %%`, and the marks of exports from Jupyter and Databricks. */
const MARK = /^#\s*(%%(?![a-z%])|In\s?\[[\d ]*\]:?|COMMAND -{5,}|<(code|markdown)cell>)/;
const NOT_CODE = /\[(markdown|md|raw)\]|<markdowncell>/;
const TOKEN = /\\.|"""|'''|["'#]/g;

/** Each line, and whether it starts inside a string, where nothing is a mark. */
function* scan(source: string): Generator<[line: string, inString: boolean]> {
  let quote = '';
  for (const line of source.split('\n')) {
    yield [line, quote !== ''];
    for (const [token] of line.matchAll(TOKEN)) {
      if (quote === '' && token === '#') break;
      if (quote === '' && !token.startsWith('\\')) quote = token;
      else if (token.startsWith(quote)) quote = '';
    }
    if (quote.length === 1) quote = '';
  }
}

export function scriptCells(source: string): string[] {
  const cells = [{ isCode: true, lines: [] as string[] }];
  for (const [line, inString] of scan(source)) {
    if (!inString && MARK.test(line)) cells.push({ isCode: !NOT_CODE.test(line), lines: [] });
    else cells.at(-1)?.lines.push(line);
  }
  const hasCode = (lines: string[]): boolean => lines.some((line) => !/^\s*(#|$)/.test(line));
  return cells
    .filter(({ isCode, lines }) => isCode && hasCode(lines))
    .map(({ lines }) =>
      lines
        .join('\n')
        .replace(/^\s*\n/, '')
        .trimEnd(),
    );
}

export function usesMagics(code: string): boolean {
  return [...scan(code)].some(
    ([line, inString]) => !inString && /^\s*(\w+\s*=\s*)?(%%?[a-z]|![^=])/.test(line),
  );
}

/** A cell that did not succeed, or was undone, is kept as a comment, so that the script runs to its end. */
export function scriptOf(cell: CellRecord): string {
  const { number, spec, outcome, marks } = cell;
  const works = outcome?.status === 'ok' && !isUnsafeToRerun(cell);
  const why = cell.undone ? 'undone' : cell.prompted ? 'asks for input' : (outcome?.status ?? 'unfinished');
  // A mark in the cell's own comments must not split it.
  const own = [...scan(spec.code)].map(([line, inString]) =>
    !works || (!inString && MARK.test(line)) ? `## ${line}` : line,
  );
  const inputs = works && spec.inputs ? `# %% Inputs of cell ${number}\n${inputsCode(spec.inputs)}\n\n` : '';
  const after = marks.map((mark) => `# %% [markdown]\n# ${mark}\n\n`).join('');
  return `${inputs}# %% Cell ${number}${works ? '' : ` (${why})`}\n${own.join('\n').trimEnd()}\n\n${after}`;
}
