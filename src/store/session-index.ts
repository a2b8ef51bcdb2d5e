/**
 * What a supervisor needs to know of the sessions that have no kernel, so that it starts without their journals.
 *
 * The entries are only a cache. One counts while its journal has the size and date that it notes, and a file that is
 * missing, damaged or of another format counts as empty.
 */
import { createHash } from 'node:crypto';
import { bytesOf, replaceFile, statOf } from '../util/files.js';
import { parseJson, recordOf } from '../util/values.js';
import { indexFile } from './layout.js';
import type { Header } from './records.js';

const INDEX_FORMAT = 1;

/** What a list shows of a session, as its journal last had it. */
export interface SessionSummary {
  lastActive: number;
  cells: number;
  about?: string;
  hibernated?: true;
  python?: string;
  language?: string;
  version?: string;
  notebook: string;
  /** The id of its kernel, unless that is known to have ended. */
  kernel?: string;
  /** When its first checkpoint expires. Absent if none may go. */
  firstExpiry?: number;
}

export interface IndexEntry {
  header: Omit<Header, 't'>;
  stamp: string;
  summary: SessionSummary;
}

export interface SessionIndex {
  sessions: IndexEntry[];
  /** As the last client gave it, for a supervisor that a command starts. */
  maxHomeBytes?: number;
}

/** Undefined if there is no such file. */
export function journalStamp(file: string): string | undefined {
  const stats = statOf(file);
  return stats && `${stats.size}:${Math.floor(stats.mtimeMs)}`;
}

function digestOf(body: Buffer | string): string {
  return createHash('sha256').update(body).digest('hex');
}

export function readIndex(home: string): SessionIndex {
  const bytes = bytesOf(indexFile(home));
  const end = bytes.indexOf('\n') + 1;
  const { format, sha256 } = recordOf(parseJson(bytes.toString('utf8', 0, end)));
  const body = bytes.subarray(end);
  return format === INDEX_FORMAT && sha256 === digestOf(body)
    ? (JSON.parse(body.toString()) as SessionIndex)
    : { sessions: [] };
}

export function writeIndex(home: string, index: SessionIndex): void {
  const body = `${JSON.stringify(index)}\n`;
  const opening = JSON.stringify({ format: INDEX_FORMAT, sha256: digestOf(body) });
  try {
    replaceFile(indexFile(home), `${opening}\n${body}`, { flush: false });
  } catch {
    // The disk is full, or the home is gone. The next start reads more journals.
  }
}
