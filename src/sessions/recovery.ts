/** Brings back the sessions of earlier supervisors, with whatever kernels they still have. */
import { isFile, namesIn } from '../util/files.js';
import { log } from '../util/log.js';
import { isAlive } from '../util/process.js';
import { count } from '../util/format.js';
import { readJournal } from '../store/journal.js';
import { kernelsFolder, sessionPaths, sessionsFolder, type SessionPaths } from '../store/layout.js';
import { JOURNAL_FORMAT } from '../store/records.js';
import { Ledger } from './ledger.js';
import type { Registry } from './registry.js';

/** Undefined for a journal that this process must leave alone. */
export function replay(home: string, paths: SessionPaths): Ledger | undefined {
  if (isFile(paths.ended) || !isFile(paths.journal)) return undefined;
  let ledger: Ledger | undefined;
  let [damaged, known] = [0, 0];
  for (const [record, span] of readJournal(paths.journal)) {
    if (ledger) {
      if (record) ledger.apply(record, span);
      else damaged += 1;
      if (record?.t === 'notice') known = record.damaged ?? known;
    } else if (record?.t !== 'session' || record.format > JOURNAL_FORMAT) {
      log(`${paths.journal} was left alone: it is of a later format, or its first line is damaged`);
      return undefined;
    } else if (
      record.ephemeral !== undefined &&
      record.ephemeral !== process.pid &&
      isAlive(record.ephemeral)
    ) {
      return undefined;
    } else {
      ledger = new Ledger(home, record);
    }
  }
  if (damaged > known) {
    const text = `The history has ${count(damaged - known, 'damaged record')}, as a crash or a full disk can leave. Everything else was kept.`;
    ledger?.record({ t: 'notice', text, damaged });
  }
  return ledger;
}

export async function recover(registry: Registry): Promise<void> {
  const { home } = registry;
  const ledgers = namesIn(sessionsFolder(home)).flatMap((id) => {
    try {
      return replay(home, sessionPaths(home, id)) ?? [];
    } catch (error) {
      log(`Session ${id} could not be read`, error);
      return [];
    }
  });
  ledgers.sort((a, b) => a.header.at - b.header.at);
  const claimed = new Set(ledgers.map(({ kernel }) => (kernel?.stopped === false ? kernel.id : undefined)));
  await Promise.all(ledgers.map((ledger) => registry.restore(ledger)));

  const strays = namesIn(kernelsFolder(home)).filter((id) => !claimed.has(id));
  if (strays.length === 0) return;
  const { endStray } = await import('../kernel/provisioners/local/adopt.js');
  for (const id of strays) void endStray(home, id);
}
