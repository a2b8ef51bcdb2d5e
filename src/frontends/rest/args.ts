/** Splits `args` as a shell would, with nothing expanded. */
import parse from 'shell-quote/parse.js';

/** What shell-quote would take for a variable, a comment, a pattern or an operator, and the escape mark itself. */
const SHELL_SYNTAX = /[$#*?|&;()<>%]/g;
/** It would also drop an escaped line break, a quote that is never closed, and a backslash at the end. */
const DROPPED = /\\(\s)|\\.|"(?:[^"\\]|\\.)*"|'[^']*'|(["'\\])/gs;

function hidden(character: string): string {
  return `%${character.charCodeAt(0)}%`;
}

/** Only quotes and backslashes mean anything, so the rest of a shell's syntax is hidden from the parser. */
export function splitArgs(line: string): string[] {
  const plain = line
    .replace(SHELL_SYNTAX, hidden)
    .replace(DROPPED, (whole, space?: string, unclosed?: string) => {
      const character = space ?? unclosed;
      return character === undefined ? whole : hidden(character);
    });
  return parse(plain)
    .filter((word) => typeof word === 'string')
    .map((word) => word.replace(/%(\d+)%/g, (_, code: string) => String.fromCharCode(Number(code))));
}
