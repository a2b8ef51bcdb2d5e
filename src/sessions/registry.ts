/** Every session of this process by workspace and name, whether it is open or only stored in the home. */
import fs from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fail, problems } from '../replies/errors/index.js';
import { sessionPaths } from '../store/layout.js';
import type { Header } from '../store/records.js';
import { discardNote, isSuspect } from '../store/recovery-notes.js';
import {
  journalStamp,
  readIndex,
  writeIndex,
  type IndexEntry,
  type SessionIndex,
} from '../store/session-index.js';
import { isGone, statOf } from '../util/files.js';
import { within } from '../util/time.js';
import { Recovery, type RecoveryHost } from './recovery.js';
import { Session } from './session.js';
import { findStored, isAtRest, StoredSession, summarize } from './stored.js';
import { Strays } from './strays.js';

/** How long a start waits for its sessions. The rest are recovered between calls, or when a call needs them. */
const START_MS = 5000;
const STOP_MS = 20_000;

export type Known = Session | StoredSession;

export function keyOf({ workspace, name }: Pick<Header, 'workspace' | 'name'>): string {
  return `${workspace}\0${name}`;
}

export class Registry {
  /** The ids of sessions whose header is lost, so that they have no name to be called by. */
  nameless: string[] = [];
  /** The index keeps it for the next supervisor. */
  maxHomeBytes: number | undefined;
  /** The oldest first. */
  private readonly byKey = new Map<string, Known>();
  /** Those that were not at rest at the start, and have not been recovered since. Any kernel may be theirs. */
  private readonly unsettled = new Set<StoredSession>();
  /** Those that a call has had, and so may still hold. */
  private readonly used = new WeakSet<Session>();
  /** By key, the ids of sessions that were deleted from the disk, until their names are used again. */
  private readonly deleted = new Map<string, string>();
  private readonly recovery: Recovery;
  private readonly strays: Strays;
  private replaying = Promise.resolve();
  /** Stands for what the index on disk has. Undefined in a process that keeps no index. */
  private indexed: string | undefined;

  constructor(
    private readonly home: string,
    build: RecoveryHost['build'],
  ) {
    this.strays = new Strays(home);
    this.recovery = new Recovery(home, {
      build,
      holds: (stored) => this.get(stored.header) === stored,
      replace: (stored, session) => {
        this.strays.claim(session?.kernel?.info.id);
        if (this.get(stored.header) !== stored) return;
        if (session) this.set(session);
        else this.delete(stored);
      },
    });
  }

  all(): Known[] {
    return [...this.byKey.values()];
  }

  get(place: Pick<Header, 'workspace' | 'name'>): Known | undefined {
    return this.byKey.get(keyOf(place));
  }

  /** As `get`, but it first looks whether the session's files have been deleted. */
  find(place: Pick<Header, 'workspace' | 'name'>): Known | undefined {
    const known = this.get(place);
    if (!known) return undefined;
    if (
      known instanceof Session ? known.keepFiles() : !isGone(sessionPaths(this.home, known.header.id).journal)
    )
      return known;
    this.delete(known);
    this.deleted.set(keyOf(place), known.header.id);
    return undefined;
  }

  wasDeleted(place: Pick<Header, 'workspace' | 'name'>): boolean {
    return this.deleted.has(keyOf(place));
  }

  set(known: Known): void {
    this.forgetDeleted(keyOf(known.header));
    this.byKey.set(keyOf(known.header), known);
  }

  delete({ header }: Known): void {
    this.byKey.delete(keyOf(header));
  }

  /** Takes up what earlier supervisors left. It replays only the journals that the index does not vouch for. */
  async load(): Promise<void> {
    const index = readIndex(this.home);
    const { found, nameless, deleted } = findStored(this.home, index.sessions);
    this.indexed = versionOf(index);
    this.maxHomeBytes = index.maxHomeBytes;
    this.nameless = nameless;
    for (const header of deleted) this.deleted.set(keyOf(header), header.id);
    await this.strays.find();
    for (const stored of found) if (stored.header.ephemeral === undefined) this.set(stored);
    const due = found.filter(({ stamp }) => stamp === undefined);
    for (const stored of due) this.unsettled.add(stored);
    this.replaying = this.replayAll(due);
    await this.settled(START_MS);
    void this.settled(Infinity).then(() => {
      if (due.length > 0) this.writeIndex();
      return this.endStrays();
    });
  }

  /** Waits for the sessions that the index did not vouch for, and that are still being recovered. */
  async settled(ms: number): Promise<void> {
    const opened = (): Promise<unknown> =>
      Promise.all([...this.unsettled].flatMap(({ opening }) => opening?.promise ?? []));
    await within(ms, this.replaying.then(opened));
  }

  /** Begins to open a session. Undefined if there is nothing to wait for. */
  prepare(known: Known): Promise<void> | undefined {
    if (known instanceof Session) return undefined;
    known.isWanted = true;
    this.recovery.open(known);
    if (this.unsettled.has(known)) void this.settled(Infinity).then(() => this.endStrays());
    return known.opening?.promise;
  }

  /** Undefined if it turns out to have ended, or its files are gone. */
  open(known: Known): Session | undefined {
    void this.prepare(known);
    if (known instanceof StoredSession) this.recovery.hurry(known);
    const now = this.get(known.header);
    if (now instanceof Session) this.used.add(now);
    if (!(now instanceof StoredSession)) return now;
    const { header, setAside } = now;
    const { journal } = sessionPaths(this.home, header.id);
    fail(
      setAside
        ? problems.sessionSetAside(header.name, setAside, journal)
        : problems.stillRecovering(header.name),
    );
  }

  /** Opens a session for some work, and closes it again unless a call has used it. Undefined if it cannot be opened. */
  async visit<Result>(
    given: Known,
    work: (session: Session) => Promise<Result>,
  ): Promise<Result | undefined> {
    const known = this.get(given.header);
    if (known?.header.id !== given.header.id) return undefined;
    if (known instanceof Session) return work(known);
    if (!known.isIdle) return undefined;
    await this.prepare(known);
    const session = this.get(known.header);
    if (!(session instanceof Session) || session.header.id !== known.header.id) return undefined;
    try {
      return await work(session);
    } finally {
      const entry = this.used.has(session) ? undefined : this.entryOf(session);
      if (entry) {
        session.save();
        this.set(new StoredSession(known.header, known.note, entry));
      }
    }
  }

  /** Ends the kernel of a session that is set aside, and then tries the session again. */
  async retryWithoutKernel(stored: StoredSession): Promise<void> {
    await this.endKernelOf(stored);
    this.recovery.allowRetry(stored);
    await within(STOP_MS, Promise.resolve(this.prepare(stored)));
  }

  /** Shuts down a session without opening it. Its notebook stays as it was last written. */
  async abandon(stored: StoredSession): Promise<void> {
    const paths = sessionPaths(this.home, stored.header.id);
    fs.writeFileSync(paths.ended, '');
    discardNote(this.home, stored.header.id);
    this.delete(stored);
    await this.endKernelOf(stored);
    await this.endStrays();
    await fs.promises.rm(paths.checkpoints, { recursive: true, force: true });
  }

  /** Has `stopOpen` end the kernels of the open sessions, and ends every other one. */
  async stop(stopOpen: () => Promise<unknown>): Promise<void> {
    await this.settled(STOP_MS);
    await Promise.all([stopOpen(), this.strays.end()]);
    for (const stored of this.unsettled) this.recovery.allowRetry(stored);
  }

  /** Called before the process ends on purpose. */
  close(): void {
    this.recovery.withdraw();
    this.writeIndex();
  }

  /** Brings the index up to date, if it is not. */
  writeIndex(): void {
    if (this.indexed === undefined) return;
    const sessions = this.all().flatMap((known) => this.entryOf(known) ?? []);
    const index = { sessions, maxHomeBytes: this.maxHomeBytes };
    const version = versionOf(index);
    if (version !== this.indexed) writeIndex(this.home, index);
    this.indexed = version;
  }

  /** One at a time, to bound the memory. The last written come first, since those have the live kernels. */
  private async replayAll(due: StoredSession[]): Promise<void> {
    const writtenAt = ({ header }: StoredSession): number =>
      statOf(sessionPaths(this.home, header.id).journal)?.mtimeMs ?? 0;
    const ordered = due
      .map((stored) => ({ stored, rank: Number(isSuspect(stored.note)), at: writtenAt(stored) }))
      .sort((a, b) => a.rank - b.rank || b.at - a.at);
    for (const { stored } of ordered) {
      // An error did no harm, so it is no reason to wait for a call.
      if (stored.isBegun || (stored.setAside && stored.setAside.kind !== 'error')) continue;
      this.recovery.open(stored);
      do await nextTurn();
      while (this.recovery.isReplaying(stored));
    }
  }

  private entryOf(known: Known): IndexEntry | undefined {
    const header = { ...known.header, t: undefined };
    if (known instanceof StoredSession) {
      const { stamp, summary } = known;
      return stamp === undefined ? undefined : summary && { header, stamp, summary };
    }
    const { history, phase, faults } = known;
    if (phase.name !== 'stopped' || !isAtRest(history.state) || faults.journal) return undefined;
    const stamp = journalStamp(history.paths.journal);
    return stamp === undefined ? undefined : { header, stamp, summary: summarize(this.home, history) };
  }

  /** What is left of its folder is then for `prune` to clear, and no later supervisor tells of it again. */
  private forgetDeleted(key: string): void {
    const id = this.deleted.get(key);
    if (id === undefined) return;
    this.deleted.delete(key);
    try {
      fs.writeFileSync(sessionPaths(this.home, id).ended, '');
    } catch {
      // Nothing is left of it, or the disk is full.
    }
  }

  private endKernelOf({ summary }: StoredSession): Promise<void> {
    return this.strays.end(summary?.kernel === undefined ? [] : [summary.kernel]);
  }

  /** It ends none while a session that is not recovered may have one of them. */
  private async endStrays(): Promise<void> {
    for (const stored of this.unsettled) {
      const isWaiting = stored.stamp === undefined && this.get(stored.header) === stored;
      if (!stored.opening && !isWaiting) this.unsettled.delete(stored);
    }
    if (this.unsettled.size === 0) await this.strays.end();
  }
}

function versionOf({ sessions, maxHomeBytes }: SessionIndex): string {
  return [maxHomeBytes, ...sessions.map(({ header, stamp }) => header.id + stamp)].join();
}
