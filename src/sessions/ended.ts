/** Sessions that were shut down. Their journals stay until `prune`, and are read only when a call asks. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fail, problems } from '../replies/errors/index.js';
import { readHeader } from '../store/header.js';
import { sessionPaths } from '../store/layout.js';
import type { Header } from '../store/records.js';
import type { SessionSummary } from '../store/session-index.js';
import { isFile, statOf } from '../util/files.js';
import { Replay, Watchdog } from './replay.js';
import type { SessionStore } from './store.js';
import { fatalRecords } from './trial.js';

export const SESSION_ID = /^[\da-f]{10}$/;
/** A longer journal may hold a record that a supervisor would not survive, so another process tries it first. */
const TRIAL_FROM_BYTES = 5_000_000;
/** The next page of a history is soon asked for. */
const KEEP_MS = 30_000;

export class EndedSession {
  constructor(
    readonly header: Header,
    readonly summary: SessionSummary,
  ) {}

  get lastActive(): number {
    return this.summary.lastActive;
  }
}

export class EndedSessions {
  private readonly opened = new Map<string, Promise<SessionStore>>();

  constructor(private readonly home: string) {}

  headerOf(id: string): Header | undefined {
    const paths = SESSION_ID.test(id) ? sessionPaths(this.home, id) : undefined;
    const reading = paths && isFile(paths.ended) ? readHeader(paths) : undefined;
    return reading?.kind === 'found' ? reading.header : undefined;
  }

  /** Replays it between other calls. */
  open(header: Header): Promise<SessionStore> {
    const known = this.opened.get(header.id);
    if (known) return known;
    const store = this.replay(header);
    const forget = (): void => void this.opened.delete(header.id);
    this.opened.set(header.id, store);
    store.then(() => setTimeout(forget, KEEP_MS).unref(), forget);
    return store;
  }

  private async replay(header: Header): Promise<SessionStore> {
    const { journal } = sessionPaths(this.home, header.id);
    const unreadable = (): never => fail(problems.endedUnreadable(header.name, journal));
    const isLong = (statOf(journal)?.size ?? 0) > TRIAL_FROM_BYTES;
    const skipped = isLong ? ((await fatalRecords(this.home, header.id, [])) ?? unreadable()) : [];
    const [replay, watchdog] = [new Replay(this.home, header, skipped), new Watchdog()];
    try {
      while (!replay.isDone) {
        watchdog.run(() => replay.advance());
        await nextTurn();
      }
    } catch (error) {
      throw Watchdog.fired(error) ? unreadable() : error;
    }
    return replay.store;
  }
}
