/** Tells which lines of Python start inside a string. */

/** The quote that is open at the end of a line, given the one that was open at its start. */
function quoteAfter(line: string, before: string): string {
  let quote = before;
  for (let at = 0; at < line.length; at += 1) {
    const char = line.charAt(at);
    if (char === '\\') {
      at += 1;
      if (at === line.length) return quote; // Even a short string goes on after a backslash.
    } else if (quote !== '') {
      if (!line.startsWith(quote, at)) continue;
      at += quote.length - 1;
      quote = '';
    } else if (char === '#') {
      break;
    } else if (char === '"' || char === "'") {
      quote = line.startsWith(char.repeat(3), at) ? char.repeat(3) : char;
      at += quote.length - 1;
    }
  }
  return quote.length === 3 ? quote : '';
}

/** Each line, and whether it starts inside a string, where nothing is a mark. */
export function* scan(source: string): Generator<[line: string, inString: boolean]> {
  let quote = '';
  for (const line of source.split('\n')) {
    yield [line, quote !== ''];
    quote = quoteAfter(line, quote);
  }
}
