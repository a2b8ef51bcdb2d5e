import type * as Library from 'html-to-text';

const OPTIONS: Library.HtmlToTextOptions = {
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

export function htmlToText(html: string): string {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- on first use, and without waiting
  return (require('html-to-text') as typeof Library).convert(html, OPTIONS);
}
