/** Writes Python scripts whose cells are marked with `# %%`. */
import { MARK, scan } from '../render/script.js';
import { inputsCode, isUnsafeToRerun, type CellRecord } from './cells.js';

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
