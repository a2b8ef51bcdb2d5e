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
const DATA_FILE =
  /[^"'/\\\s]{1,80}\.(csv|tsv|parquet|xlsx?|jsonl?|feather|h5|nc|npy|npz|db|sqlite|duckdb|pkl|txt)(\.gz)?(?=["'])/g;

function shortened(line: string): string {
  const text = line.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return text.length > LINE_CHARS ? `${text.slice(0, LINE_CHARS - 1)}…`.toWellFormed() : text;
}

function firstLine(text: string, skip: RegExp): string | undefined {
  return text
    .slice(0, HEAD_CHARS)
    .split('\n')
    .find((line) => !skip.test(line.trim()));
}

export function withSpec(
  topic: Topic,
  { code, above = [], batch }: Pick<CellSpec, 'code' | 'above'> & { batch?: { file?: string } },
): Topic {
  // A notebook's first lines are often badges and comments.
  const notes = above.flatMap(({ source, isRaw }) =>
    isRaw ? [] : (firstLine(source, /^(<|\[?!\[|[^\p{L}]*$)/u) ?? []),
  );
  const [first, last] = [notes[0], notes.at(-1)].map((note) => note && shortened(note.replace(/^\s*#+/, '')));
  const { files = [] } = topic;
  const named =
    files.length < MAX_FILES
      ? [batch?.file?.replace(/^.*[/\\]/, '') ?? [], code.slice(0, HEAD_CHARS).match(DATA_FILE) ?? []].flat()
      : [];
  const line = topic.code ?? firstLine(code, SET_UP);
  return {
    firstNote: topic.firstNote ?? first,
    lastNote: last ?? topic.lastNote,
    code: line && shortened(line),
    files: [...new Set([...files, ...named.map(shortened)])].slice(0, MAX_FILES),
  };
}

export function topicInWords({ firstNote, lastNote, code, files = [] }: Topic): string | undefined {
  const words = firstNote === lastNote ? (firstNote ?? code) : `${firstNote ?? ''} … ${lastNote ?? ''}`;
  const others = files.filter((file) => !words?.includes(file));
  return [words, others.length > 0 && `(${others.join(', ')})`].filter(Boolean).join(' ') || undefined;
}
