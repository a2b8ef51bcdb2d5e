/** Looks through the sessions of a home, live and ended. It runs in a worker, and replays none. */
import type { FoundSession, SessionMatch, SessionQuery } from '../render/protocol.js';
import { isFile, namesIn } from '../util/files.js';
import { readHeader } from './header.js';
import { sessionPaths, sessionsFolder } from './layout.js';
import { OutlineReader, type Outline } from './outline.js';
import { topicInWords } from './topic.js';

const CONTEXT_CHARS = { before: 40, after: 80 };
const MAX_WORDS = 12;

/** As a pattern that takes any case, any white space for a space, and accents however they are composed. */
function patternOf(text: string): RegExp {
  const forms = new Set([text.normalize('NFC'), text.normalize('NFD')]);
  const escaped = [...forms].map((form) =>
    form.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replace(/\s+/g, '\\s+'),
  );
  return new RegExp(escaped.join('|'), 'iu');
}

class Matcher {
  private readonly phrase: RegExp;
  private readonly words: RegExp[];

  constructor(search: string) {
    this.phrase = patternOf(search.trim());
    this.words = [...new Set(search.trim().split(/\s+/))].slice(0, MAX_WORDS).map(patternOf);
  }

  /** The whole text in one place, or else each of its words somewhere. */
  match(name: string, { cells }: Outline): SessionMatch | undefined {
    const places: [number | undefined, string][] = [[undefined, name], ...cells];
    const find = (pattern: RegExp): SessionMatch | undefined => {
      const [cell, text] = places.find(([, each]) => pattern.test(each)) ?? [];
      return text === undefined ? undefined : { cell, text: lineAround(text, text.search(pattern)) };
    };
    const whole = find(this.phrase);
    if (whole || this.words.length < 2) return whole;
    let first: SessionMatch | undefined;
    for (const word of this.words) {
      const found = find(word);
      if (!found) return undefined;
      first ??= found;
    }
    return first && { ...first, isScattered: true };
  }
}

function lineAround(text: string, at: number): string {
  const [lineStart, lineEnd] = [text.lastIndexOf('\n', at) + 1, `${text}\n`.indexOf('\n', at)];
  const [start, end] = [
    Math.max(lineStart, at - CONTEXT_CHARS.before),
    Math.min(lineEnd, at + CONTEXT_CHARS.after),
  ];
  const shown = text
    .slice(start, end)
    .replace(/\p{Cc}/gu, ' ')
    .trim();
  return `${start > lineStart ? '…' : ''}${shown}${end < lineEnd ? '…' : ''}`.toWellFormed();
}

export function searchSessions({ home, workspace, name, search, live, ended }: SessionQuery): FoundSession[] {
  const [reader, matcher] = [new OutlineReader(), search === undefined ? undefined : new Matcher(search)];
  return namesIn(sessionsFolder(home)).flatMap((id): FoundSession[] => {
    const paths = sessionPaths(home, id);
    const isEnded = isFile(paths.ended);
    const reading = (isEnded ? ended : live) ? readHeader(paths) : undefined;
    if (reading?.kind !== 'found') return [];
    const { header } = reading;
    if (header.workspace !== (workspace ?? header.workspace) || header.name !== (name ?? header.name))
      return [];
    let outline: Outline;
    try {
      outline = reader.read(paths);
    } catch {
      return []; // It was pruned meanwhile.
    }
    const match = matcher?.match(header.name, outline);
    if (matcher && !match) return [];
    const { lastActive, topic, cells, notebook, kernel } = outline;
    const summary = {
      lastActive: Math.max(lastActive, header.at),
      cells: cells.length,
      about: topicInWords(topic),
      notebook,
      ...kernel,
    };
    return [{ id, match, ended: isEnded ? { header, summary } : undefined }];
  });
}
