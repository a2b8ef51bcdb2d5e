/**
 * Turns stored sessions into open ones, with whatever kernels they still have, and keeps a session that ended
 * one supervisor from ending every later one. Each step is noted on disk as a death before it begins; see `DEATHS`.
 */
import { setImmediate as nextTurn } from 'node:timers/promises';
import PQueue from 'p-queue';
import { messageOf } from '../replies/errors/index.js';
import { copyHeader } from '../store/header.js';
import { sessionPaths } from '../store/layout.js';
import {
  DEATHS,
  isRefused,
  isSuspect,
  writeNote,
  type Deaths,
  type RecoveryNote,
} from '../store/recovery-notes.js';
import { journalStamp } from '../store/session-index.js';
import { isFile } from '../util/files.js';
import { log } from '../util/log.js';
import { deferred, within } from '../util/time.js';
import { keysOf } from '../util/values.js';
import { Replay, Watchdog } from './replay.js';
import type { Session } from './session.js';
import type { SessionStore } from './store.js';
import { isAtRest, summarize, type StoredSession } from './stored.js';
import { fatalRecords, isNotebookSafe } from './trial.js';

/** How long a suspect waits for other attempts to end, so that a death can be only its own doing. */
const ALONE_MS = 5000;
/** After this long with no answer from a kernel, the supervisor is only waiting, which cannot be what kills it. */
const WAITING_MS = 250;

export interface RecoveryHost {
  /** False for one that is ephemeral, or whose name a later session has. */
  holds(stored: StoredSession): boolean;
  /** With `isNotebookSafe`, the notebook is written only once that is known to be true. */
  build: (store: SessionStore, isNotebookSafe?: Promise<boolean>) => Session;
  /** Puts the session in the place of the stored one. With none, the name is free. */
  replace(stored: StoredSession, session?: Session): void;
}

interface Attempt {
  /** The counts before this attempt. */
  before: Deaths;
  /** Undefined once the journal is read. */
  replay?: Replay;
  end: () => void;
  /** Resolves before the notebook is written. */
  ended: Promise<void>;
}

export class Recovery {
  private readonly attempts = new Map<StoredSession, Attempt>();
  private readonly suspects = new PQueue({ concurrency: 1 });
  private readonly watchdog = new Watchdog();

  constructor(
    private readonly home: string,
    private readonly host: RecoveryHost,
  ) {}

  /** Begins, unless it has begun or is refused. A session at rest with a short journal is open on return. */
  open(stored: StoredSession): void {
    if (stored.opening || isRefused(stored.note)) return;
    stored.isBegun = true;
    const paths = sessionPaths(this.home, stored.header.id);
    if (!isFile(paths.journal) || isFile(paths.ended)) return void this.host.replace(stored);
    stored.opening = deferred();
    if (isSuspect(stored.note)) this.attemptAlone(stored);
    else void this.attempt(stored);
  }

  isReplaying(stored: StoredSession): boolean {
    return this.attempts.get(stored)?.replay !== undefined;
  }

  /** Reads the rest of its journal without yielding, for a caller that cannot wait. */
  hurry(stored: StoredSession): void {
    const attempt = this.attempts.get(stored);
    while (attempt?.replay) this.advance(stored, attempt);
  }

  /** Resolves when the attempts that have begun are over. */
  async settled(): Promise<void> {
    await Promise.all([...this.attempts.values()].map(({ ended }) => ended));
  }

  /** The process is about to end on purpose, which counts against no session. */
  withdraw(): void {
    for (const [stored, { before }] of this.attempts) this.capDeaths(stored, before);
  }

  /** Allows one more attempt, since the kernel that may have been at fault is gone. */
  allowRetry(stored: StoredSession): void {
    if (isRefused(stored.note))
      this.capDeaths(stored, { replay: DEATHS.replay.refused - 1, adoption: DEATHS.adoption.refused - 1 });
  }

  private note(stored: StoredSession, change: Partial<RecoveryNote>): void {
    stored.note = { ...stored.note, summary: stored.summary, ...change };
    writeNote(this.home, stored.header.id, stored.note);
  }

  private capDeaths(stored: StoredSession, most: Partial<Deaths>): void {
    const deaths = { ...stored.note.deaths };
    for (const step of keysOf(most)) deaths[step] = Math.min(deaths[step], most[step] ?? Infinity);
    this.note(stored, { deaths });
  }

  private attemptAlone(stored: StoredSession): void {
    const { id } = stored.header;
    const work = async (): Promise<void> => {
      await within(ALONE_MS, this.settled());
      if (stored.note.deaths.replay >= DEATHS.replay.trial) {
        const known = stored.note.skipped;
        const skipped = await fatalRecords(this.home, id, known);
        if (!skipped) return void this.setAside(stored, { unreadable: true });
        if (skipped.length > known.length) {
          log(`Session ${id} goes on without records ${skipped.join(', ')} of its journal`);
          this.note(stored, { skipped, deaths: { ...stored.note.deaths, replay: 0 } });
        }
      }
      await within(ALONE_MS, this.attempt(stored));
    };
    this.suspects.add(work).catch((error: unknown) => this.setAside(stored, { error: messageOf(error) }));
  }

  private async attempt(stored: StoredSession): Promise<void> {
    const { promise: ended, resolve: end } = deferred();
    const before = stored.note.deaths;
    const attempt: Attempt = { before, ended, end };
    this.attempts.set(stored, attempt);
    this.note(stored, {
      deaths: { ...before, replay: before.replay + 1 },
      error: undefined,
      unreadable: false,
    });
    try {
      attempt.replay = new Replay(this.home, stored.header, stored.note.skipped);
    } catch (error) {
      this.fail(stored, attempt, error);
    }
    this.advance(stored, attempt);
    while (attempt.replay) {
      await nextTurn();
      this.advance(stored, attempt);
    }
    await ended;
  }

  private advance(stored: StoredSession, attempt: Attempt): void {
    const { replay } = attempt;
    if (!replay) return;
    try {
      this.watchdog.run(() => replay.advance());
      if (!replay.isDone) return;
      attempt.replay = undefined;
      this.takeUp(stored, attempt, replay.finish()).catch((error: unknown) =>
        this.fail(stored, attempt, error),
      );
    } catch (error) {
      attempt.replay = undefined;
      replay.store.close();
      this.fail(stored, attempt, error);
    }
  }

  private async takeUp(stored: StoredSession, attempt: Attempt, store: SessionStore): Promise<void> {
    const { host } = this;
    const isOver = store.state.lastStop === 'shutdown' || store.header.ephemeral !== undefined;
    copyHeader(store.paths, store.header);
    stored.summary = summarize(this.home, store);
    stored.stamp = undefined;
    if (!isOver && (isAtRest(store.state) || !host.holds(stored))) {
      store.close();
      stored.stamp = store.journal.unwrittenBytes > 0 ? undefined : journalStamp(store.paths.journal);
      if (host.holds(stored) && (stored.isWanted || stored.stamp === undefined))
        host.replace(stored, host.build(store));
      this.conclude(stored, attempt, { replay: 0, adoption: 0, notebook: 0 });
      return void stored.endOpening();
    }
    const { adoption, notebook } = attempt.before;
    const { id } = store.header;
    const isSafe =
      notebook >= DEATHS.notebook.trial
        ? isNotebookSafe(this.home, id, stored.note.skipped).catch(() => false)
        : undefined;
    this.note(stored, { deaths: { replay: 0, adoption: adoption + 1, notebook: notebook + 1 } });
    const session = host.build(store, isSafe);
    await this.resume(session, () => this.capDeaths(stored, { adoption }));
    this.capDeaths(stored, { adoption: 0 });
    host.replace(stored, isOver ? undefined : session);
    stored.endOpening();
    attempt.end();

    // Every supervisor would write the notebook first thing, so that belongs to the attempt.
    if ((await isSafe) === false) {
      log(`The notebook of session ${id} is not written, since no trial survived that`);
      return void this.conclude(stored, attempt, { notebook });
    }
    await (isOver ? session.finish() : session.notebook.flush());
    this.conclude(stored, attempt, { notebook: 0 });
  }

  /** Throws only if no kernel was attached, so that the journal has no writer left and a retry is safe. */
  private async resume(session: Session, onWaiting: () => void): Promise<void> {
    const timer = setTimeout(() => session.kernel ?? onWaiting(), WAITING_MS);
    try {
      await session.resume();
    } catch (error) {
      if (session.kernel) return void log(`Session ${session.header.id} was not wholly resumed`, error);
      await session.notebook.close();
      session.save();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  private fail(stored: StoredSession, attempt: Attempt, error: unknown): void {
    if (!Watchdog.fired(error)) {
      this.conclude(stored, attempt, attempt.before);
      return void this.setAside(stored, { error: messageOf(error) });
    }
    // It would have hung this supervisor, and counts as if it had.
    this.conclude(stored, attempt, {});
    if (isRefused(stored.note)) this.setAside(stored, { unreadable: true });
    else this.attemptAlone(stored);
  }

  private conclude(stored: StoredSession, attempt: Attempt, most: Partial<Deaths>): void {
    this.capDeaths(stored, most);
    this.attempts.delete(stored);
    attempt.end();
  }

  private setAside(stored: StoredSession, why: Pick<RecoveryNote, 'error' | 'unreadable'>): void {
    log(`Session ${stored.header.id} is set aside: ${why.error ?? 'its journal cannot be replayed'}`);
    this.note(stored, why);
    stored.endOpening();
  }
}
