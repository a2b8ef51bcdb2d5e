/** The code that does again what a cell did. */
import type { Span } from '../../kernel/effects.js';
import { scan } from '../../util/python-lines.js';
import type { Step } from './step.js';

/**
 * All of a cell that succeeded. Of another, the statements that ran, and one that raised half way in
 * a `try`. Undefined where no code can do the same, as for a loop that was interrupted.
 */
export function codeThatRan({ code, status, effects }: Step): string | undefined {
  if (status === 'ok') return code;
  if (!effects) return undefined;
  const { partial = false, statement } = effects.stopped ?? {};
  if (!statement) return partial || effects.writes?.length ? undefined : '';
  const before = code.slice(0, statement.start).replace(/[\s;]+$/, '');
  if (!partial) return before;
  if (status !== 'error') return undefined;
  const lines = [...scan(code.slice(statement.start, statement.end))];
  const indented = lines.map(([line, inString]) => (inString ? line : `    ${line}`));
  return [before, 'try:', ...indented, 'except Exception:', '    pass  # It raised here the first time too.']
    .join('\n')
    .trimStart();
}

/** The line, from 1, of the statement that stopped a cell. */
export function lineOfStop({ code, effects }: Step): number | undefined {
  const start = effects?.stopped?.statement?.start;
  return start === undefined ? undefined : code.slice(0, start).split('\n').length;
}

/** `code` without these statements, since later cells have given their names other values. */
export function withoutDefinitions(code: string, definitions: { name: string; statement: Span }[]): string {
  let text = code;
  for (const { name, statement } of definitions.toSorted((a, b) => b.statement.start - a.statement.start)) {
    const [before, after] = [text.slice(0, statement.start), text.slice(statement.end)];
    const isAlone = /(^|\n)$/.test(before) && /^[ \t]*(#|\n|$)/.test(after);
    text = before + (isAlone ? `# ${name} is as a later cell left it.` : 'pass') + after;
  }
  return text;
}
