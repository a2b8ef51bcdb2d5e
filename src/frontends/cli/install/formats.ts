/** Changes one server's entry in a client's config, and leaves all other text as it is. */
import { isDeepStrictEqual } from 'node:util';
import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  modify,
  parse as parseJsonc,
  parseTree,
  printParseErrorCode,
  type ParseError,
} from 'jsonc-parser';
import { parse as parseToml, stringify } from 'smol-toml';
import { isRecord, recordOf } from '../../../util/values.js';

type Data = Record<string, unknown>;

export interface Format {
  parse(text: string): Data;
  /** With no `entry`, removes the server. */
  put(text: string, key: string, entry: Data | undefined): string;
}

export const SERVER_NAME = 'kernelmux';

const json: Format = {
  parse: (text) => {
    const errors: ParseError[] = [];
    const data: unknown =
      parseJsonc(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
    const [error] = errors;
    if (error)
      throw new Error(
        `${printParseErrorCode(error.error)} on line ${text.slice(0, error.offset).split('\n').length}`,
      );
    if (!isRecord(data)) throw new Error('it does not hold an object');
    return data;
  },
  put: (text, key, entry) => {
    if (!entry) return withoutProperty(text, [key, SERVER_NAME]);
    const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
    const formattingOptions = { insertSpaces: indent.startsWith(' '), tabSize: indent.length };
    // First in its object, so that a comment after the last entry stays with that entry.
    return applyEdits(
      text,
      modify(text, [key, SERVER_NAME], entry, { formattingOptions, getInsertionIndex: () => 0 }),
    );
  },
};

/** `modify` would take the neighbouring comments along. */
function withoutProperty(text: string, location: string[]): string {
  const tree = parseTree(text, [], { allowTrailingComma: true });
  const property = tree && findNodeAtLocation(tree, location)?.parent;
  if (!property) return text;
  const commaAfter = (offset: number): number | undefined => {
    const scanner = createScanner(text, true);
    scanner.setPosition(offset);
    scanner.scan();
    return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
  };
  const [start, end] = [property.offset, property.offset + property.length];
  const previous = property.parent?.children?.findLast((sibling) => sibling.offset < start);
  const comma = commaAfter(end) ?? (previous && commaAfter(previous.offset + previous.length));
  const blank = comma === undefined ? text : `${text.slice(0, comma)}\0${text.slice(comma + 1)}`;
  const before = blank.slice(0, start);
  // The line break after a comment must stay unless another follows.
  const trimmed = /^\0?[ \t]*\r?\n/.test(blank.slice(end)) ? before.replace(/\r?\n[ \t]*$/, '') : before;
  return (trimmed + blank.slice(end)).replace('\0', '');
}

const toml: Format = {
  parse: (text) => parseToml(text),
  put: (text, key, entry) => {
    const eol = text.includes('\r\n') ? '\r\n' : '\n';
    const ours = new RegExp(`^\\s*\\[\\s*${key}\\s*\\.\\s*["']?${SERVER_NAME}["']?\\s*[.\\]]`);
    let inside = false;
    const kept = text.split(/\r?\n/).filter((line) => {
      if (/^\s*\[/.test(line)) inside = ours.test(line);
      return !inside || /^\s*#/.test(line);
    });
    const table = entry
      ? stringify({ [key]: { [SERVER_NAME]: entry } })
          .trim()
          .replaceAll('\n', eol)
      : '';
    const parts = [kept.join(eol).trimEnd(), table].filter(Boolean);
    return parts.length > 0 ? parts.join(eol + eol) + eol : '';
  },
};

export function formatOf(file: string): Format {
  return file.endsWith('.toml') ? toml : json;
}

/** Throws unless the new text means the same as the old, apart from our entry. */
export function edit(format: Format, text: string, key: string, entry: Data | undefined): string {
  const meaning = (source: string, ours?: Data | null): unknown => {
    const { [key]: servers, ...rest } = format.parse(source);
    const { [SERVER_NAME]: found = null, ...others } = recordOf(servers);
    return JSON.parse(JSON.stringify([rest, others, ours === undefined ? found : ours]));
  };
  const edited = format.put(text, key, entry);
  if (!isDeepStrictEqual(meaning(edited), meaning(text, entry ?? null)))
    throw new Error('its entry is written in a form that cannot be changed safely');
  return edited;
}
