/** Rewrites a cell so that plain Python does what IPython did with it. */

interface Statement {
  start: number;
  end: number;
  /** With its strings emptied, and without its comments. */
  bare: string;
}

const TOKEN =
  /#.*|"""(?:\\[^]|[^\\])*?"""|'''(?:\\[^]|[^\\])*?'''|"(?:\\[^]|[^\\"\n])*"|'(?:\\[^]|[^\\'\n])*'|\\\n|\w+|[^]/y;
const MAGIC_LINE = /[ \t]*(?:\w[\w, ]*=[ \t]*)?(?:%|!(?!=)).*/y;
/** Longer code is left as it is. */
const MAX_CHARS = 100_000;
/** They set up the notebook or the env, and a script needs neither. */
const IDLE_MAGIC =
  /^(%(matplotlib|config Inline\w+|(re)?load_ext autoreload|autoreload|xmode|pip|conda|uv)|!(pip3?|uv pip) install)\b.*$/;
const CELL_MAGIC = /^\s*%%(?!time[ \t]*\n)/;
const TIMED = /^(%%time\s*$|%time\s+(?![%!-]))/;
const NEEDS_IPYTHON = /^\s*(\w[\w, ]*=\s*)?(%|!(?!=))|^\s*\?|\?$|\bget_ipython\(/;
const AWAITS = /\bawait\b|\basync (for|with)\b/;

/** Logical lines. A magic takes the rest of its line, whatever quotes or brackets that has. */
function statementsOf(code: string): Statement[] {
  const statements: Statement[] = [];
  let current: Statement | undefined;
  let [at, lineStart, depth] = [0, 0, 0];
  const match = (pattern: RegExp): string | undefined => ((pattern.lastIndex = at), pattern.exec(code)?.[0]);
  while (at < code.length) {
    const magic = at === lineStart ? match(MAGIC_LINE) : undefined;
    const token = magic ?? match(TOKEN) ?? '';
    at += token.length;
    if (token === '\n' && depth === 0) [current, lineStart] = [undefined, at];
    if (token.startsWith('#') || (!current && token.trim() === '')) continue;
    if (!current) {
      current = { start: lineStart, end: at, bare: code.slice(lineStart, at - token.length) };
      statements.push(current);
    }
    if (/^[([{]$/.test(token)) depth += 1;
    if (/^[)\]}]$/.test(token)) depth = Math.max(0, depth - 1);
    current.bare += magic ?? (/^["']./s.test(token) ? '""' : token);
    if (token.trim() !== '') current.end = at;
  }
  return statements;
}

function awaitsOutsideFunctions(statements: Statement[]): boolean {
  let inDefinition = false;
  return statements.some(({ bare }) => {
    if (/^\S/.test(bare)) inDefinition = /^(async def|def|class)\b/.test(bare);
    return !inDefinition && AWAITS.test(bare);
  });
}

function replaced(code: string, change: (text: string, statement: Statement) => string): string {
  let [result, at] = ['', 0];
  for (const statement of statementsOf(code)) {
    result += code.slice(at, statement.start) + change(code.slice(statement.start, statement.end), statement);
    at = statement.end;
  }
  return result + code.slice(at);
}

export interface PlainCell {
  code: string;
  /** Its `from __future__` lines, which a script must have first. */
  futures: string[];
  /** It has syntax that only IPython runs, so `code` is as it was given. */
  needsIPython: boolean;
}

/**
 * With `printsResult`, its last statement is an expression whose value the session showed. That value is
 * also assigned to the names in `keptAs`, such as IPython's `_`.
 */
export function plainPython(given: string, printsResult: boolean, keptAs: string[] = []): PlainCell {
  if (CELL_MAGIC.test(given)) return { code: given, futures: [], needsIPython: true };
  if (given.length > MAX_CHARS) return { code: given, futures: [], needsIPython: false };
  const futures: string[] = [];
  const code = replaced(given, (text) => {
    if (/^from __future__ /.test(text)) futures.push(text);
    else if (!IDLE_MAGIC.test(text)) return text.replace(TIMED, '');
    return text.replace(/^/gm, '# ');
  });
  const statements = statementsOf(code);
  if (statements.some(({ bare }) => NEEDS_IPYTHON.test(bare.trimEnd())) || awaitsOutsideFunctions(statements))
    return { code: given, futures: [], needsIPython: true };
  const last = statements.at(-1);
  return {
    code: last && (printsResult || keptAs.length > 0) ? withResult(code, last, printsResult, keptAs) : code,
    futures,
    needsIPython: false,
  };
}

function withResult(
  code: string,
  { start, end, bare }: Statement,
  prints: boolean,
  keptAs: string[],
): string {
  if (/^\s/.test(bare)) return code;
  // It begins after the last semicolon, and is a tuple if it has a comma outside brackets.
  let [from, depth, isTuple] = [start, 0, false];
  for (let at = start; at < end;) {
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(code)?.[0] ?? ' ';
    at += token.length;
    if (/^[([{]$/.test(token)) depth += 1;
    else if (/^[)\]}]$/.test(token)) depth -= 1;
    else if (token === ',' && depth === 0) isTuple = true;
    else if (token === ';') [from, isTuple] = [at, false];
  }
  const expression = code.slice(from, end).trim();
  if (expression === '') return code;
  const value = isTuple ? `(${expression})` : expression;
  const steps = [
    keptAs.length > 0 && [...keptAs, value].join(' = '),
    prints && `print(${keptAs[0] ?? value})`,
  ];
  const call = steps.filter(Boolean).join('; ');
  return `${code.slice(0, from)}${from > start ? ' ' : ''}${call}${code.slice(end)}`;
}
