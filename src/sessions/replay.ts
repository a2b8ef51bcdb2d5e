/** Rebuilds a session's store from its journal, all at once or a few records at a time. */
import vm from 'node:vm';
import { asHeader, readHeader } from '../store/header.js';
import { readJournal } from '../store/journal.js';
import type { SessionPaths } from '../store/layout.js';
import type { Header } from '../store/records.js';
import { codeOf, isFile } from '../util/files.js';
import { isAlive } from '../util/process.js';
import { eventOf } from './migrate.js';
import { checked } from './record-check.js';
import { SessionStore } from './store.js';

/** One record may take this long. */
const STALL_MS = 3000;
const SLICE_MS = 10;

/** It belongs to an `--ephemeral` server that still runs. */
export function isOwnedElsewhere({ ephemeral }: Header): boolean {
  return ephemeral !== undefined && ephemeral !== process.pid && isAlive(ephemeral);
}

/** Calls a function, and throws if it has not returned in time. Only `vm` can end a loop that never yields. */
export class Watchdog {
  private context: vm.Context | undefined;

  static fired(error: unknown): boolean {
    return codeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
  }

  run(work: () => void): void {
    this.context ??= vm.createContext();
    this.context.work = work;
    try {
      vm.runInContext('work()', this.context, { timeout: STALL_MS });
    } finally {
      this.context.work = undefined;
    }
  }
}

export class Replay {
  readonly store: SessionStore;
  isDone = false;
  /** The place of the next record in the journal. */
  private place = 0;
  private damaged = 0;
  private isHeaderDamaged = false;
  private readonly records: ReturnType<typeof readJournal>;

  constructor(
    home: string,
    header: Header,
    private readonly skipped: readonly number[] = [],
    /** It is told of each place before the record there is read. */
    private readonly onRecord?: (place: number) => void,
  ) {
    this.store = new SessionStore(home, header);
    this.records = readJournal(this.store.paths.journal, skipped);
  }

  /** Goes on for a few milliseconds. */
  advance(): void {
    const until = performance.now() + SLICE_MS;
    while (!this.isDone && performance.now() < until) this.step();
  }

  /** The store, once the session has been told of damage that is new. */
  finish(): SessionStore {
    const { store, damaged, skipped } = this;
    const causes = { fatal: skipped.length || undefined, header: this.isHeaderDamaged || undefined };
    if (damaged > store.state.damagedRecords)
      store.notify({ kind: 'journalDamaged', records: damaged, ...causes });
    return store;
  }

  private step(): void {
    this.onRecord?.(this.place);
    const next = this.records.next();
    // A trial reads the journal of a session that is being served.
    if (next.done || !this.store.journal.has(next.value[1])) {
      this.records.return(undefined);
      return void (this.isDone = true);
    }
    const [record, span] = next.value;
    const event = record && checked(eventOf(record), this.store.state);
    let isWhole = event !== undefined;
    try {
      if (event) this.store.apply(event, span);
    } catch {
      isWhole = false; // The reducer is pure, so the state is as it was.
    }
    if (this.place === 0) this.isHeaderDamaged = !asHeader(record, this.store.header.id);
    if (!isWhole || (this.place === 0 && this.isHeaderDamaged)) this.damaged += 1;
    this.place += 1;
  }
}

/** Undefined for a journal that this process must leave alone. */
export function replay(home: string, paths: SessionPaths): SessionStore | undefined {
  const reading = readHeader(paths);
  if (isFile(paths.ended) || reading.kind !== 'found' || isOwnedElsewhere(reading.header)) return undefined;
  const whole = new Replay(home, reading.header);
  while (!whole.isDone) whole.advance();
  return whole.finish();
}
