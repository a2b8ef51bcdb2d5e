/** Well-formed text with no terminal codes, and cuts that keep it so. */
import { count, grouped } from '../util/format.js';

/* eslint-disable no-control-regex -- control characters are this file's subject */
const ESCAPE = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]/g;
const MOVEMENT = /^\x1b\[[\d;]*[ABEFGJK]$/;
const CONTROLS = /[\x00-\x07\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f]|\x1b(?!\[[\d;]*[ABEFGJK])/g;
const ANY_CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/;
const UNFINISHED_ESCAPE = /(?:(?:\x1b\[|\x9b)[0-?]*[ -/]*|\x1b[\]PX^_][^\x07\x1b\n]*\x1b?|\x1b[ -/]*)$/;
/* eslint-enable no-control-regex */
const LONGEST_ESCAPE = 2048;

export function hasControls(text: string): boolean {
  return ANY_CONTROL.test(text);
}

/** Drops colours and stray controls. What moves the cursor stays, for the screen to act on. */
export function withoutStyling(text: string): string {
  if (!hasControls(text)) return text.toWellFormed();
  return text
    .replace(ESCAPE, (code) => (MOVEMENT.test(code) ? code : ''))
    .replace(CONTROLS, '')
    .toWellFormed();
}

/** Splits off an escape sequence whose end has not arrived yet. */
export function splitUnfinished(text: string): [whole: string, unfinished: string] {
  const unfinished = UNFINISHED_ESCAPE.exec(text.slice(-LONGEST_ESCAPE))?.[0] ?? '';
  return [text.slice(0, text.length - unfinished.length), unfinished];
}

/** `index`, or the one before it if that would split a surrogate pair. */
export function boundary(text: string, index: number): number {
  const unit = text.charCodeAt(index);
  return unit >= 0xdc00 && unit <= 0xdfff ? index - 1 : index;
}

/** At most `chars` from the start, ending with a whole line where that costs little. */
export function headOf(text: string, chars: number): string {
  if (text.length <= chars) return text;
  if (chars <= 0) return '';
  const line = text.lastIndexOf('\n', chars - 1) + 1;
  return text.slice(0, line > chars * 0.75 ? line : boundary(text, chars));
}

/** At most `chars` from the end, starting with a whole line where that costs little. */
export function tailOf(text: string, chars: number): string {
  if (text.length <= chars) return text;
  if (chars <= 0) return '';
  const from = text.length - chars;
  const line = text.indexOf('\n', from - 1) + 1;
  if (line > 0 && line - from < chars * 0.25) return text.slice(line);
  return text.slice(boundary(text, from) === from ? from : from + 1);
}

export function omission(chars: number, where = ''): string {
  return `[… ${grouped(chars)} characters omitted${where && `; full output: ${where}`} …]\n`;
}

export function endLine(text: string): string {
  return text === '' || text.endsWith('\n') ? text : `${text}\n`;
}

/** The head and tail of a text that is too long, around a note of what was left out. */
export function clip(
  text: string,
  chars: number,
  where = '',
  omittedBefore = 0,
): { text: string; omitted: number } {
  if (text.length <= chars) return { text, omitted: omittedBefore };
  const room = Math.max(0, chars - omission(text.length + omittedBefore, where).length - 1);
  const head = headOf(text, Math.floor(room / 2));
  const tail = tailOf(text, room - head.length);
  const omitted = text.length - head.length - tail.length + omittedBefore;
  return { text: endLine(head) + omission(omitted, where) + tail, omitted };
}

/**
 * Whole lines from the start, and with `keepsEnd` from the end too. A text that is not much longer than `chars`
 * is left whole, and one whose first line is too long is clipped.
 */
export function excerpt(text: string, chars: number, keepsEnd = false): string {
  if (text.length <= chars + Math.min(chars / 2, 200)) return text;
  const head = text.slice(0, text.lastIndexOf('\n', keepsEnd ? chars / 2 : chars) + 1);
  if (head.trim() === '') return clip(text, chars).text;
  const from = text.indexOf('\n', text.length - chars / 2);
  if (keepsEnd) return `${head}[… lines left out]${from < 0 ? '' : text.slice(from)}`;
  return `${head}[… ${count(text.slice(head.length).trimEnd().split('\n').length, 'more line')}]`;
}
