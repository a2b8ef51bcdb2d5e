/** What a supervisor writes down before it recovers a session, so that the next one knows what it died of. */
import path from 'node:path';
import { discard, makePrivateFolder, namesIn, readJson, replaceFile } from '../util/files.js';
import { isRecord, listOf, recordOf, stringOf } from '../util/values.js';
import { recoveryFolder } from './layout.js';
import type { SessionSummary } from './session-index.js';

const NOTE_FORMAT = 1;

/**
 * One unfinished attempt may be bad luck, or another session's doing, so the next is made with the session
 * alone. After two, it is tried only when a call needs it. After three, calls are refused.
 */
export const ATTEMPTS = { alone: 1, onUse: 2, refused: 3 };

export interface RecoveryNote {
  /** How many attempts in a row were begun and never finished. */
  attempts: number;
  /** The records that a replay leaves out, by their place in the journal. The header's is 0. */
  skipped: number[];
  /** The last attempt got past the journal, to the kernel or the notebook. */
  replayed?: boolean;
  /** No trial could replay the journal, whichever records it left out. */
  unreadable?: boolean;
  /** Why the last attempt failed, if the supervisor outlived it. */
  error?: string;
  summary?: SessionSummary;
}

/** Why a session is not being served. */
export type SetAside =
  | { kind: 'crashes'; attempts: number; retries: boolean }
  | { kind: 'unreadable' }
  | { kind: 'error'; error: string };

export function setAsideBy({ attempts, unreadable, error }: RecoveryNote): SetAside | undefined {
  if (unreadable) return { kind: 'unreadable' };
  if (error !== undefined) return { kind: 'error', error };
  return attempts >= ATTEMPTS.onUse
    ? { kind: 'crashes', attempts, retries: attempts < ATTEMPTS.refused }
    : undefined;
}

function noteFile(home: string, id: string): string {
  return path.join(recoveryFolder(home), `${id}.json`);
}

/** By session id. */
export function readNotes(home: string): Map<string, RecoveryNote> {
  const notes = new Map<string, RecoveryNote>();
  for (const name of namesIn(recoveryFolder(home)).filter((each) => each.endsWith('.json'))) {
    const id = path.basename(name, '.json');
    const { format, attempts, skipped, replayed, unreadable, error, summary } = recordOf(
      readJson(noteFile(home, id)),
    );
    if (format !== NOTE_FORMAT) continue;
    notes.set(id, {
      attempts: Number(attempts) || 0,
      skipped: listOf(skipped).map(Number),
      replayed: replayed === true,
      unreadable: unreadable === true,
      error: stringOf(error) || undefined,
      summary: isRecord(summary) ? (summary as unknown as SessionSummary) : undefined,
    });
  }
  return notes;
}

export function discardNote(home: string, id: string): void {
  discard(noteFile(home, id));
}

/** A note with nothing to say has no file. */
export function writeNote(home: string, id: string, note: RecoveryNote): void {
  if (note.attempts + note.skipped.length === 0 && note.error === undefined)
    return void discardNote(home, id);
  try {
    makePrivateFolder(recoveryFolder(home));
    replaceFile(noteFile(home, id), JSON.stringify({ format: NOTE_FORMAT, ...note }), { flush: false });
  } catch {
    // With a full disk, reaching the kernel matters more than the note.
  }
}
