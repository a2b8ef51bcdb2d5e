import { convert, type HtmlToTextOptions } from 'html-to-text';

/** Of the source and of the text. */
const MAX_CHARS = 1_000_000;

const OPTIONS: HtmlToTextOptions = {
  wordwrap: false,
  limits: { maxDepth: 100 },
  selectors: [
    {
      selector: 'table',
      format: 'dataTable',
      options: { uppercaseHeaderCells: false, colSpacing: 2, maxColumnWidth: 200 },
    },
    { selector: 'img', format: 'skip' },
    { selector: 'svg', format: 'skip' },
    { selector: 'a[href^="data:"]', format: 'inline' },
    { selector: 'a', options: { hideLinkHrefIfSameAsText: true } },
    ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
  ],
};

export function htmlToText(html: string): { text: string; isCut: boolean } {
  const text = convert(html.slice(0, MAX_CHARS), OPTIONS);
  return { text: text.slice(0, MAX_CHARS), isCut: Math.max(html.length, text.length) > MAX_CHARS };
}
