/** What a supervisor writes down before it recovers a session, so that the next one knows what it died of. */
import path from 'node:path';
import { discard, makePrivateFolder, namesIn, readJson, replaceFile } from '../util/files.js';
import { isRecord, listOf, recordOf, stringOf } from '../util/values.js';
import { recoveryFolder } from './layout.js';
import type { SessionSummary } from './session-index.js';

const NOTE_FORMAT = 1;

/** For each step of a recovery, how many supervisors in a row began it and did not live to its end. */
export interface Deaths {
  replay: number;
  adoption: number;
  notebook: number;
}

/**
 * What follows from so many deaths, any of which may be chance. A replay and a notebook can take seconds, so
 * chance is likely, and a trial in another process decides. An adoption cannot be tried out, but it is short.
 */
export const DEATHS = {
  replay: { trial: 1, refused: 8 },
  adoption: { alone: 1, onUse: 2, refused: 3 },
  notebook: { trial: 2 },
};

export interface RecoveryNote {
  deaths: Deaths;
  /** The records that a replay leaves out, by their place in the journal. The header's is 0. */
  skipped: number[];
  /** No trial could replay the journal, whichever records it left out. */
  unreadable?: boolean;
  /** Why the last attempt failed, if the supervisor outlived it. */
  error?: string;
  summary?: SessionSummary;
}

/** Why a session is not being served. */
export type SetAside =
  { kind: 'crashes'; deaths: number } | { kind: 'unreadable' } | { kind: 'error'; error: string };

export function emptyNote(): RecoveryNote {
  return { deaths: { replay: 0, adoption: 0, notebook: 0 }, skipped: [] };
}

/** It is recovered after the others, and alone. */
export function isSuspect({ deaths }: RecoveryNote): boolean {
  return deaths.replay >= DEATHS.replay.trial || deaths.adoption >= DEATHS.adoption.alone;
}

/** Not even a call has it tried again. */
export function isRefused({ deaths }: RecoveryNote): boolean {
  return deaths.replay >= DEATHS.replay.refused || deaths.adoption >= DEATHS.adoption.refused;
}

export function setAsideBy(note: RecoveryNote): SetAside | undefined {
  const { deaths, unreadable, error } = note;
  if (unreadable) return { kind: 'unreadable' };
  if (error !== undefined) return { kind: 'error', error };
  return isRefused(note) || deaths.adoption >= DEATHS.adoption.onUse
    ? { kind: 'crashes', deaths: Math.max(deaths.replay, deaths.adoption) }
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
    const { format, deaths, skipped, unreadable, error, summary } = recordOf(readJson(noteFile(home, id)));
    if (format !== NOTE_FORMAT) continue;
    const countOf = (step: keyof Deaths): number => Number(recordOf(deaths)[step]) || 0;
    notes.set(id, {
      deaths: { replay: countOf('replay'), adoption: countOf('adoption'), notebook: countOf('notebook') },
      skipped: listOf(skipped).map(Number),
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
  const { replay, adoption, notebook } = note.deaths;
  if (replay + adoption + notebook + note.skipped.length === 0 && note.error === undefined)
    return void discardNote(home, id);
  try {
    makePrivateFolder(recoveryFolder(home));
    replaceFile(noteFile(home, id), JSON.stringify({ format: NOTE_FORMAT, ...note }), { flush: false });
  } catch {
    // With a full disk, reaching the kernel matters more than the note.
  }
}
