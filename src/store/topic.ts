/** What a session is about, gathered a cell at a time from its notes, or else from its code. */
import type { CellSpec } from './records.js';

export interface Topic {
  firstNote?: string;
  lastNote?: string;
  /** Its first line of code that is no import or set-up. */
  code?: string;
  /** The first notebooks that it ran and data files that it named. */
  files?: string[];
}

const LINE_CHARS = 80;
const MAX_FILES = 3;
/** Only so much of each cell is looked at. */
const HEAD_CHARS = 2000;
const SET_UP = /^(import |from \S+ import |[%!]|library\(|#\W*$|[^\p{L}]*$)/u;
/** It looks for the ending first, which is far quicker than to try each place as a name's start. */
const DATA_FILE =
  /\.(?:csv|tsv|parquet|xlsx?|jsonl?|feather|h5|nc|npy|npz|db|sqlite|duckdb|pkl|txt)(?:\.gz)?["'](?<=([^"'/\\\n]{1,80})["'])/g;
/** A notebook's first lines are often badges and comments. */
const NOT_A_TITLE = /^(<|\[?!\[|[^\p{L}]*$)/u;

function shortened(line: string): string {
  const text = line.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return text.length > LINE_CHARS ? `${text.slice(0, LINE_CHARS - 1)}…`.toWellFormed() : text;
}

function firstLine(text: string, skip: RegExp): string | undefined {
  for (const [line] of text.slice(0, HEAD_CHARS).matchAll(/.+/g)) if (!skip.test(line.trim())) return line;
  return undefined;
}

function filesIn(code: string, notebook: string | undefined): string[] {
  const named = [...code.slice(0, HEAD_CHARS).matchAll(DATA_FILE)].map(([, name = '']) => name);
  return notebook === undefined ? named : [notebook.replace(/^.*[/\\]/, ''), ...named];
}

export function withSpec(
  topic: Topic,
  { code, above = [], batch }: Pick<CellSpec, 'code' | 'above'> & { batch?: { file?: string } },
): Topic {
  const notes = above.flatMap(({ source, isRaw }) => (isRaw ? [] : (firstLine(source, NOT_A_TITLE) ?? [])));
  const { files = [] } = topic;
  const named = files.length < MAX_FILES ? filesIn(code, batch?.file) : [];
  return {
    firstNote: topic.firstNote ?? notes[0],
    lastNote: notes.at(-1) ?? topic.lastNote,
    code: topic.code ?? firstLine(code, SET_UP),
    files: named.length > 0 ? [...new Set([...files, ...named])].slice(0, MAX_FILES) : files,
  };
}

export function topicInWords({ firstNote, lastNote, code = '', files = [] }: Topic): string | undefined {
  const notes = [...new Set([firstNote, lastNote])].flatMap((note) => note?.replace(/^\s*#+/, '') ?? []);
  const words = (notes.length > 0 ? notes : [code]).map(shortened).join(' … ');
  const others = files.map(shortened).filter((file) => !words.includes(file));
  return [words, others.length > 0 && `(${others.join(', ')})`].filter(Boolean).join(' ') || undefined;
}
