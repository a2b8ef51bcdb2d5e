/** Compares a cell's output with that of its replay, apart from what differs in every run. */
import { htmlToText } from './html.js';
import { split, type Sized } from './pieces.js';

/** Of `html` only the text counts. A `page` draws itself with scripts or images, so its source does. */
export type OutputKind = 'text' | 'html' | 'page' | 'picture';

export interface Comparison {
  pieces: Sized<OutputKind>[];
  /** How many of them are the session's. The rest are the replay's. */
  originals: number;
  /** The cell reads a clock, so a duration in its text is a timing, and not a result. */
  isTimed: boolean;
  /** Where each side keeps its files, which its text may name. */
  folders: string[];
}

export interface Mismatch {
  was: string;
  now: string;
  /** The text has the same words, in another order. */
  isReordered?: boolean;
}

const SHOWN_CHARS = 120;
const LEAD_CHARS = 40;
const INCIDENTAL = [
  /(?<=\bat )0x[\da-f]{6,16}\b|(?<=: )0x[\da-f]{6,16}(?=>)/gi,
  // %time and %timeit
  /^(CPU times: |Wall time: |The slowest run took |Compiler( time)? ?: ).*\n?|^.* per loop \(mean ± std.*\n?/gm,
  // A warning that was printed, with its line of source, and a progress bar
  /^\S.*:\d+: \w*Warning: .*\n( {2}.*\n)?|^.*\[[\d:]+(<[\d:?]+)?, +[\d.?]+ ?(\w+\/s|s\/\w+)[^\]\n]*\].*\n?/gm,
  // The head of a statsmodels summary
  /(?<=\bDate: {1,40})\w{3}, \d\d \w{3} \d{4}|(?<=\bTime: {1,40})\d\d:\d\d:\d\d(?= {2})/g,
];
const DURATION = /\b\d+(\.\d+)?(e-\d+)? ?([nµμum]?s|secs?|(milli|micro)?seconds?)\b/g;
const GENERATED_ID = /[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}/gi;

type Side = { kind: OutputKind; content: Buffer }[];

export async function compareOutputs(input: Buffer, comparison: Comparison): Promise<Mismatch | undefined> {
  const all = split(input, comparison.pieces);
  const [original, replayed] = [all.slice(0, comparison.originals), all.slice(comparison.originals)];
  const [was, now] = [textOf(original, comparison), textOf(replayed, comparison)];
  return was === now ? comparePictures(picturesOf(original), picturesOf(replayed)) : firstMismatch(was, now);
}

function textOf(side: Side, { isTimed, folders }: Comparison): string {
  const whole = side
    .map(({ kind, content }) => {
      if (kind === 'picture') return '';
      if (kind === 'text') return content.toString();
      const converted = kind === 'html' ? htmlToText(content.toString()) : undefined;
      return `${converted && !converted.isCut ? converted.text : content.toString().replace(GENERATED_ID, '')}\n`;
    })
    .join('');
  return [...INCIDENTAL, ...(isTimed ? [DURATION] : []), ...folders]
    .reduce<string>((text, pattern) => text.replaceAll(pattern, ''), whole)
    .trimEnd();
}

function firstMismatch(was: string, now: string): Mismatch {
  let at = 0;
  while (was[at] === now[at]) at += 1;
  const start = Math.max(at === 0 ? 0 : was.lastIndexOf('\n', at - 1) + 1, at - LEAD_CHARS);
  const excerpt = (text: string): string =>
    text
      .slice(start, start + SHOWN_CHARS)
      .replace(/(?<=.)\n[^]*/, '')
      .trim()
      .toWellFormed();
  const words = (text: string): string =>
    text
      .split(/[\s,[\]{}()]+/)
      .sort()
      .join(' ');
  return { was: excerpt(was), now: excerpt(now), isReordered: words(was) === words(now) };
}

function picturesOf(side: Side): Buffer[] {
  return side.filter(({ kind }) => kind === 'picture').map(({ content }) => content);
}

async function comparePictures(was: Buffer[], now: Buffer[]): Promise<Mismatch | undefined> {
  for (const [index, picture] of was.entries()) {
    const other = now[index];
    if (!other) return { was: `picture ${index + 1}`, now: 'no such picture' };
    if (!picture.equals(other) && !(await pixelsOf(picture)).equals(await pixelsOf(other)))
      return { was: `picture ${index + 1}`, now: 'a different picture' };
  }
  return now.length > was.length ? { was: 'no such picture', now: `picture ${was.length + 1}` } : undefined;
}

/** The same drawing can have other bytes: an SVG holds its date, and ids that are drawn at random. */
async function pixelsOf(picture: Buffer): Promise<Buffer> {
  const { default: sharp } = await import('sharp');
  return sharp(picture).ensureAlpha().raw().toBuffer();
}
