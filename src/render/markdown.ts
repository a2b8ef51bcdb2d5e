/** Markdown with formulas, and coloured code, for the page and for reports. It needs no DOM. */
import hljs from 'highlight.js/lib/core';
import bash from 'highlight.js/lib/languages/bash';
import plaintext from 'highlight.js/lib/languages/plaintext';
import python from 'highlight.js/lib/languages/python';
import r from 'highlight.js/lib/languages/r';
import typescript from 'highlight.js/lib/languages/typescript';
import katex from 'katex';
import type { MarkedExtension, Tokens } from 'marked';

const MAX_HIGHLIGHTED_CHARS = 20_000;
// As in Pandoc, but `$1.2M to US$ 3M` is money too: a formula that starts with a number has no words.
const FORMULA =
  /^(?:\$\$([^]+?)\$\$|\\\[([^]+?)\\\]|(\\begin\{(\w+\*?)\}[^]+?\\end\{\4\})|\$(?!\s|\d[^$\\]*\s[A-Za-z]{2})([^$]*[^\s$])\$(?!\d)|\\\(([^]+?)\\\))/;

for (const [name, grammar] of Object.entries({ bash, plaintext, python, r, typescript }))
  hljs.registerLanguage(name, grammar);

export const FORMULAS: Readonly<MarkedExtension> = {
  extensions: [
    {
      name: 'formula',
      level: 'inline',
      start: (text) => /\$|\\[[(]|\\begin/.exec(text)?.index,
      tokenizer: (text: string): Tokens.Generic | undefined => {
        const [raw, dollars, brackets, environment, , inline, parentheses] = FORMULA.exec(text) ?? [];
        const block = dollars ?? brackets ?? environment;
        return raw === undefined
          ? undefined
          : {
              type: 'formula',
              raw,
              html: formula(block ?? inline ?? parentheses ?? '', block !== undefined),
            };
      },
      renderer: (token) => String(token.html),
    },
  ],
};

function formula(source: string, displayMode: boolean): string {
  return katex.renderToString(source, { displayMode, throwOnError: false, strict: false, maxSize: 50 });
}

export function highlighted(code: string, language = 'python'): string {
  const known = code.length <= MAX_HIGHLIGHTED_CHARS && hljs.getLanguage(language);
  return hljs.highlight(code, { language: known ? language : 'plaintext', ignoreIllegals: true }).value;
}

export function latexAsMarkdown(text: string): string {
  return /\$|\\[[(]|\\begin/.test(text) ? text : `$$${text}$$`;
}
