/** Code as models send it. */

const OPENING_FENCE = /^(`{3,}|~{3,})[ \t]*\{?([\w+-]*)[^\n`]*\n/;
const SQL_LINE = /^\W+sql((?: [\p{L}\p{N}_ ]*)?(?:(?<= )--con[= ][\p{L}\p{N}_ ]+)?)\n/iu;
/** The cell magic that a fence's language stands for in a Python session. */
const MAGICS: ReadonlyMap<string, string> = new Map([
  ...['bash', 'sh', 'shell', 'zsh'].map((shell) => [shell, 'bash'] as const),
  ['sql', 'sql'],
]);

/** The code as it was meant, without a byte order mark, Windows line ends or a Markdown fence. */
export function tidyCode(given: string, sessionLanguage: string): string {
  const code = given
    .toWellFormed()
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n');
  const trimmed = code.trim();
  const [opening, fence = '', language = ''] = OPENING_FENCE.exec(trimmed) ?? [];
  if (opening === undefined || !trimmed.slice(opening.length).endsWith(fence)) return code;
  const inner = trimmed.slice(opening.length, -fence.length).trimEnd();
  const magic = sessionLanguage === 'python' ? MAGICS.get(language.toLowerCase()) : undefined;
  if (magic === undefined || /^\s*[!%]/.test(inner)) return inner;
  // As in "```sql totals --con db". The attributes of other tools' fences are dropped.
  const line = magic === 'sql' ? (SQL_LINE.exec(opening)?.[1] ?? '') : '';
  return `%%${magic}${line.trimEnd()}\n${inner}`;
}
