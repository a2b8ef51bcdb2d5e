/** Writes Python scripts whose cells are marked with `# %%`. */
import { cellInWords } from '../replies/errors/phrases.js';
import { FORK_MARK, markInWords } from '../replies/notices.js';
import { codeThatRan } from '../sessions/lineage/code.js';
import type { Step } from '../sessions/lineage/step.js';
import { cellsBetween } from '../sessions/state.js';
import type { History } from '../sessions/store.js';
import type { Prose } from '../store/records.js';
import { scan } from '../util/python-lines.js';
import { inputsCode } from './cells.js';
import { MARK } from './document/script.js';
import { ranOurSql, sqlCall, sqlSetup } from './sql.js';

export function usesMagics(code: string): boolean {
  return [...scan(code)].some(
    ([line, inString]) => !inString && /^\s*(\w+\s*=\s*)?(%%?[a-z]|![^=])/.test(line),
  );
}

/** Python ends a line at a carriage return too, and refuses a null byte. */
function linesOf(text: string): string[] {
  return text
    .replaceAll('\0', '')
    .trimEnd()
    .split(/\r\n?|\n/);
}

export function commented(text: string): string {
  return linesOf(text)
    .map((line) => `## ${line}`)
    .join('\n');
}

/** A mark in a cell's own comments must not split it, nor may a script's header stand twice. */
export function withoutMarks(code: string): string {
  return [...scan(code)]
    .map(([line, inString]) => (!inString && isMark(line) ? `## ${line}` : line))
    .join('\n')
    .trimEnd();
}

function isMark(line: string): boolean {
  return MARK.test(line) || line.startsWith('# ///');
}

export function markdownBlock(text: string): string {
  const lines = linesOf(text).map((line) => (isMark(`# ${line}`) ? `## ${line}` : `# ${line}`.trimEnd()));
  return `# %% [markdown]\n${lines.join('\n')}\n\n`;
}

function proseBlock({ source, isRaw }: Prose): string {
  return isRaw ? markdownBlock(source).replace('[markdown]', '[raw]') : markdownBlock(source);
}

export function inputsCell(step: Step): string {
  return step.inputs ? `# %% Inputs of ${cellInWords(step)}\n${inputsCode(step.inputs)}\n\n` : '';
}

/** What did not run of a cell, or was undone, is kept as a comment, so that the script runs to its end. */
export function* sessionScript({ lineage, state }: History): Generator<string> {
  const { inherited } = lineage;
  if ([...inherited, ...cellsBetween(state, 1)].some(ranOurSql))
    yield `# %% Set-up for SQL\n${sqlSetup()}\n\n\n`;
  for (const step of inherited) yield scriptOf(step, false);
  if (inherited.length > 0) yield markdownBlock(FORK_MARK);
  for (const { number, spec, marks } of cellsBetween(state, 1)) {
    const step = lineage.step(number);
    yield* (spec.above ?? []).map(proseBlock);
    yield step
      ? scriptOf(step, state.timeline.undone.has(number))
      : `# %% Cell ${number} (unfinished)\n${commented(spec.code)}\n\n`;
    yield* (spec.below ?? []).map(proseBlock);
    yield* marks.map((mark) => markdownBlock(markInWords(mark)));
  }
}

/** What ran of a cell, with `%%sql` as plain Python. */
export function scriptCodeOf(step: Step): string | undefined {
  const code = codeThatRan(step);
  return code && (sqlCall(step, code) ?? code);
}

function scriptOf(step: Step, isUndone: boolean): string {
  const { code, status, prompted } = step;
  const why = isUndone ? 'undone' : prompted ? 'asks for input' : status === 'ok' ? undefined : status;
  const ran = isUndone || prompted ? undefined : scriptCodeOf(step);
  const body = [why && commented(code), why && ran && '# What did run of it:', ran && withoutMarks(ran)];
  const title = `C${cellInWords(step).slice(1)}${why ? ` (${why})` : ''}`;
  return `${ran ? inputsCell(step) : ''}# %% ${title}\n${body.filter(Boolean).join('\n')}\n\n`;
}
