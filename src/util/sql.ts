/** The text of `%%sql` cells. kernels/kernelmux_kernel/sql/ runs them. */

const MAGIC = /^\s*%%sql(?:[ \t]+(.*))?(?:\n|$)/;
const ON_DUCKDB = /^[ \t]*%%sql(?!\S)(?!.*[ \t]--con\b)/m;
const SKIPPED = String.raw`--.*|/\*[^]*?\*/|\be'(?:\\[^]|[^'\\])*'|'[^']*'|"[^"]*"|(?<tag>\$\w*\$)[^]*?\k<tag>`;
const CREATE = new RegExp(
  String.raw`${SKIPPED}|\bcreate\s+(?<kind>(?:temp(?:orary)?\s+)?(?:table|view))\s+(?:if\s+not\s+exists\s+)?(?<name>(?:main\.)?(?:"(?:[^"]|"")+"|[\p{L}\p{N}_]+))(?![\p{L}\p{N}_.])`,
  'giu',
);

export function sqlCellOf(code: string): { line: string; sql: string } | undefined {
  const [head, line = ''] = MAGIC.exec(code) ?? [];
  return head === undefined ? undefined : { line: line.trim(), sql: code.slice(head.length) };
}

export function mayNeedDuckDB(code: string): boolean {
  return ON_DUCKDB.test(code);
}

/** `code` with `OR REPLACE` where it creates one of these tables, whose names are in lower case. */
export function replacingTables(code: string, tables: readonly string[]): string {
  if (!sqlCellOf(code)) return code;
  const pending = new Set(tables);
  return code.replace(CREATE, (text: string, _tag: unknown, kind?: string, name?: string) => {
    const bare = name
      ?.replace(/^main\./i, '')
      .replace(/^"(.*)"$/s, '$1')
      .replaceAll('""', '"');
    return kind && name && bare && pending.delete(bare.toLowerCase())
      ? `CREATE OR REPLACE ${kind} ${name}`
      : text;
  });
}
