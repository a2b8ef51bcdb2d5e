/** Turns IPython's syntax into Python that uses the same names. */
import { scan } from '../../util/python-lines.js';

const RUNS_PYTHON = /^%%?(time|timeit|prun|capture)\b( +-\w( +\d+)?\d*)* */;
const MAGIC = /^(\s*)([\w, ]+=\s*)?(%[a-z].*|![^=].*)$/;

/** A magic or a command becomes a tuple of the names that it can take from Python. */
export function withoutMagics(code: string): string {
  const named = (text: string): string => {
    const pattern = /^%+sql/.test(text) ? /(\b[a-z_]\w*)/gi : /[{$]\s*([a-z_]\w*)/gi;
    return `(${[...text.matchAll(pattern)].map(([, name = '']) => `${name},`).join('')})`;
  };
  const cell = code.trimStart();
  if (cell.startsWith('%%')) {
    const [first = '', ...rest] = cell.split('\n');
    const written = /^%%writefile +(?:-a +)?([^\s"']+)/.exec(first)?.[1];
    if (written) return `write("${written}")`;
    const result = /^%%sql +([a-z_]\w*)/i.exec(first)?.[1];
    if (result) return `${result} = ${named(cell.replace(` ${result}`, ''))}`;
    if (!RUNS_PYTHON.test(first)) return named(cell);
    const argument = first.replace(RUNS_PYTHON, '');
    return `${withoutMagics(rest.join('\n'))}${first.startsWith('%%capture') && argument ? `\n${argument} = 0` : ''}`;
  }
  const lines = [...scan(code)].map(([line, inString]) => {
    const [, indent, target = '', magic] = (!inString && MAGIC.exec(line)) || [];
    if (indent === undefined || magic === undefined) return line;
    if (magic.startsWith('%run ')) return `${indent}from script import *`;
    return indent + target + (RUNS_PYTHON.test(magic) ? magic.replace(RUNS_PYTHON, '') : named(magic));
  });
  return lines.join('\n');
}
