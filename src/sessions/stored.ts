/** The sessions that are only in the home: known by their headers and summaries, and not yet replayed. */
import path from 'node:path';
import { readHeader, readHeaderCopy } from '../store/header.js';
import { JOURNAL_FILE, notebookFile, sessionPaths, sessionsFolder } from '../store/layout.js';
import type { Header } from '../store/records.js';
import { discardNote, emptyNote, readNotes, setAsideBy } from '../store/recovery-notes.js';
import type { RecoveryNote, SetAside } from '../store/recovery-notes.js';
import { journalStamp, type IndexEntry, type SessionSummary } from '../store/session-index.js';
import { topicInWords } from '../store/topic.js';
import { isFile, namesIn } from '../util/files.js';
import { log } from '../util/log.js';
import type { Deferred } from '../util/time.js';
import { firstExpiryIn } from './checkpoints/retention.js';
import { isOwnedElsewhere } from './replay.js';
import type { Session } from './session.js';
import type { SessionState } from './state.js';
import type { History } from './store.js';

export class StoredSession {
  /** Its journal's, if the session is known to be at rest. */
  stamp: string | undefined;
  summary: SessionSummary | undefined;
  /** Set while it is being recovered. */
  opening: Deferred<void> | undefined;
  /** This supervisor has begun to recover it at least once. */
  isBegun = false;
  /** A call needs it, so it stays in memory once it is replayed. */
  isWanted = false;

  constructor(
    readonly header: Header,
    public note: RecoveryNote = emptyNote(),
    entry?: Pick<IndexEntry, 'stamp' | 'summary'>,
  ) {
    this.stamp = entry?.stamp;
    this.summary = entry?.summary ?? note.summary;
  }

  get isIdle(): boolean {
    return this.stamp !== undefined && !this.opening && !this.setAside;
  }

  get lastActive(): number {
    return this.summary?.lastActive ?? this.header.at;
  }

  get setAside(): SetAside | undefined {
    return this.opening ? undefined : setAsideBy(this.note);
  }

  endOpening(): void {
    this.opening?.resolve();
    this.opening = undefined;
  }
}

/** It has no kernel and nothing left to do, so nothing happens to it until a call comes. */
export function isAtRest(state: SessionState): boolean {
  const { kernel, lastStop, unfinished, plans, outputSaves, notebookBehind } = state;
  const hasWork = unfinished.length + plans.length + outputSaves.size > 0 || notebookBehind;
  return lastStop !== undefined && lastStop !== 'shutdown' && kernel?.stopped !== false && !hasWork;
}

export function summarize(home: string, { header, state, language }: History): SessionSummary {
  const { kernel, lastActive, cells, lastStop, notebook, topic } = state;
  return {
    lastActive,
    cells: cells.size,
    about: topicInWords(topic),
    hibernated: lastStop === 'hibernated' || undefined,
    python: kernel?.python,
    language,
    version: kernel?.version,
    notebook: notebook?.file ?? notebookFile(home, header, 1),
    kernel: kernel?.stopped === false ? kernel.id : undefined,
    // A remote kernel's files are out of reach.
    firstExpiry: header.env.remote ? undefined : firstExpiryIn(state.timeline),
  };
}

/** Undefined for a stored session that has never been replayed. */
export function summaryOfKnown(home: string, known: Session | StoredSession): SessionSummary | undefined {
  return known instanceof StoredSession ? known.summary : summarize(home, known.history);
}

/** The sessions that have not ended, oldest first, and those that have lost their header or their journal. None is replayed. */
export function findStored(
  home: string,
  index: IndexEntry[],
): { found: StoredSession[]; nameless: string[]; deleted: Header[] } {
  const entries = new Map(index.map((entry) => [entry.header.id, entry]));
  const notes = readNotes(home);
  const folder = sessionsFolder(home);
  const [found, nameless, deleted]: [StoredSession[], string[], Header[]] = [[], [], []];
  for (const id of namesIn(folder)) {
    const entry = entries.get(id);
    // With thousands of sessions, `path.join` would take as long as the system calls.
    if (entry && entry.stamp === journalStamp([folder, id, JOURNAL_FILE].join(path.sep))) {
      found.push(new StoredSession({ t: 'session', ...entry.header }, notes.get(id), entry));
    } else {
      const paths = sessionPaths(home, id);
      if (isFile(paths.ended)) continue;
      const reading = readHeader(paths);
      const copy = reading.kind === 'none' ? readHeaderCopy(paths) : undefined;
      if (copy && copy.ephemeral === undefined) deleted.push(copy);
      if (reading.kind === 'damaged') nameless.push(id);
      if (reading.kind === 'damaged' || reading.kind === 'laterFormat')
        log(`${paths.journal} was left alone: it is of a later format, or its first line is damaged`);
      if (reading.kind === 'found' && !isOwnedElsewhere(reading.header))
        found.push(new StoredSession(reading.header, notes.get(id)));
    }
    notes.delete(id);
  }
  for (const id of notes.keys()) discardNote(home, id);
  return { found: found.sort((a, b) => a.header.at - b.header.at), nameless, deleted };
}
