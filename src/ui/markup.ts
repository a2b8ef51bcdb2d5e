/** Turns a kernel's text into markup. All of it is untrusted: whatever can hold HTML is sanitised last. */
import DOMPurify, { type Config } from 'dompurify';
import hljs from 'highlight.js/lib/core';
import bash from 'highlight.js/lib/languages/bash';
import plaintext from 'highlight.js/lib/languages/plaintext';
import python from 'highlight.js/lib/languages/python';
import r from 'highlight.js/lib/languages/r';
import typescript from 'highlight.js/lib/languages/typescript';
import katex from 'katex';
import { Marked } from 'marked';

const MAX_HIGHLIGHTED_CHARS = 20_000;
const FORMULA =
  /^(?:\$\$([^]+?)\$\$|\\\[([^]+?)\\\]|(\\begin\{(\w+\*?)\}[^]+?\\end\{\4\})|\$(?!\s)([^$]*[^\s$])\$(?!\d)|\\\(([^]+?)\\\))/;
/** Nothing that takes input, or that could be shown above the page. */
const FORBIDDEN = {
  FORBID_TAGS: ['form', 'button', 'textarea', 'select', 'dialog'],
  FORBID_ATTR: ['popover', 'popovertarget', 'autofocus'],
};

for (const [name, grammar] of Object.entries({ bash, plaintext, python, r, typescript }))
  hljs.registerLanguage(name, grammar);

DOMPurify.addHook('afterSanitizeAttributes', (node) => {
  if (node.localName === 'input' && !['checkbox', 'radio'].includes(node.getAttribute('type') ?? ''))
    node.setAttribute('type', 'hidden');
  if (node.localName !== 'a' && node.localName !== 'area') return;
  node.setAttribute('target', '_blank');
  node.setAttribute('rel', 'noopener noreferrer');
});

const markdown: Readonly<Marked> = new Marked({
  extensions: [
    {
      name: 'formula',
      level: 'inline',
      start: (text) => /\$|\\[[(]|\\begin/.exec(text)?.index,
      tokenizer: (text) => {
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
});

function formula(source: string, displayMode: boolean): string {
  return katex.renderToString(source, { displayMode, throwOnError: false, strict: false, maxSize: 50 });
}

export function highlighted(code: string, language = 'python'): string {
  const known = code.length <= MAX_HIGHLIGHTED_CHARS && hljs.getLanguage(language);
  return hljs.highlight(code, { language: known ? language : 'plaintext', ignoreIllegals: true }).value;
}

function sanitised(html: string, options: Config): DocumentFragment {
  return (
    DOMPurify.sanitize(html, { ...FORBIDDEN, ...options, RETURN_DOM_FRAGMENT: true }) ??
    new DocumentFragment()
  );
}

/** It keeps its styles, so it belongs in a shadow root. */
export function fromHtml(html: string): DocumentFragment {
  return sanitised(html, { FORCE_BODY: true });
}

export function fromMarkdown(text: string): DocumentFragment {
  return sanitised(markdown.parse(text, { async: false }), {
    FORBID_TAGS: [...FORBIDDEN.FORBID_TAGS, 'style'],
    SANITIZE_NAMED_PROPS: true,
  });
}

export function fromLatex(text: string): DocumentFragment {
  return fromMarkdown(/\$|\\[[(]|\\begin/.test(text) ? text : `$$${text}$$`);
}
