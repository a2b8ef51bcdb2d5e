/** Code as models send it. */

const OPENING_FENCE = /^(`{3,}|~{3,})[ \t]*\{?([\w+-]*)[^\n`]*\n/;
const SHELLS: ReadonlySet<string> = new Set(['bash', 'sh', 'shell', 'zsh']);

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
  return sessionLanguage === 'python' && SHELLS.has(language.toLowerCase()) && !/^\s*[!%]/.test(inner)
    ? `%%bash\n${inner}`
    : inner;
}
