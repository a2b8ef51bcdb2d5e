/** Brings back the sessions of earlier supervisors, with whatever kernels they still have. */
import { isHeader, readJournal } from '../store/journal.js';
import { kernelsFolder, sessionPaths, sessionsFolder, type SessionPaths } from '../store/layout.js';
import { JOURNAL_FORMAT } from '../store/records.js';
import { isFile, namesIn } from '../util/files.js';
import { log } from '../util/log.js';
import { isAlive } from '../util/process.js';
import type { SessionManager } from './manager.js';
import { eventOf } from './migrate.js';
import { SessionStore } from './store.js';

/** Undefined for a journal that this process must leave alone. */
export function replay(home: string, paths: SessionPaths): SessionStore | undefined {
  if (isFile(paths.ended) || !isFile(paths.journal)) return undefined;
  let store: SessionStore | undefined;
  let damaged = 0;
  for (const [record, span] of readJournal(paths.journal)) {
    if (store) {
      if (record) store.apply(eventOf(record), span);
      else damaged += 1;
    } else if (!isHeader(record) || record.format > JOURNAL_FORMAT) {
      log(`${paths.journal} was left alone: it is of a later format, or its first line is damaged`);
      return undefined;
    } else if (
      record.ephemeral !== undefined &&
      record.ephemeral !== process.pid &&
      isAlive(record.ephemeral)
    ) {
      return undefined;
    } else {
      store = new SessionStore(home, record);
    }
  }
  if (store && damaged > store.state.damagedRecords)
    store.notify({ kind: 'journalDamaged', records: damaged });
  return store;
}

export async function recoverAll(home: string, sessions: SessionManager): Promise<void> {
  const stores = namesIn(sessionsFolder(home)).flatMap((id) => {
    try {
      return replay(home, sessionPaths(home, id)) ?? [];
    } catch (error) {
      log(`Session ${id} could not be read`, error);
      return [];
    }
  });
  stores.sort((a, b) => a.header.at - b.header.at);
  const claimed = new Set(
    stores.map(({ state: { kernel } }) => (kernel?.stopped === false ? kernel.id : undefined)),
  );
  await Promise.all(stores.map((store) => sessions.recover(store)));

  const strays = namesIn(kernelsFolder(home)).filter((id) => !claimed.has(id));
  if (strays.length === 0) return;
  const { endStray } = await import('../kernel/provisioners/local/adopt.js');
  for (const id of strays) void endStray(home, id);
}
