/** Creates, finds, removes and recovers the sessions of this process, by workspace and name. */
import { randomBytes } from 'node:crypto';
import type { Caller } from '../config/caller.js';
import { fail, problems, type Problem } from '../replies/errors/index.js';
import { ANY_MODEL, JOURNAL_FORMAT, type Header } from '../store/records.js';
import { discard, isInside, makePrivateFolder } from '../util/files.js';
import { quoted } from '../util/format.js';
import { log } from '../util/log.js';
import { isOpenTo, type Binding } from './binding.js';
import { idOf, PERSON } from './events.js';
import { Session, type SessionServices } from './session.js';
import { SessionStore } from './store.js';

const MAX_ENDED_NAMES = 1000;

/** Why a name has no session, for callers that still count on one. */
type Absence = { failedStart: Problem } | { shutDownBy: string; readers: string[] };

function keyOf(workspace: string, name: string): string {
  return `${workspace}\0${name}`;
}

export class SessionManager {
  private readonly sessions = new Map<string, Session>();
  /** The oldest first. */
  private readonly absences = new Map<string, Absence>();
  private readonly ending = new Set<Promise<void>>();
  private stopping = false;

  constructor(
    private readonly services: SessionServices,
    private readonly ephemeral: boolean,
  ) {}

  all(): Session[] {
    return [...this.sessions.values()];
  }

  /** The sessions that a caller may see. */
  of(caller: Caller): Session[] {
    return this.all().filter(
      ({ header }) => header.workspace === caller.options.workspace && isOpenTo(caller, header),
    );
  }

  /** An owner's sessions, those of its users included. For anyone else, all. */
  ownedBy(caller: Caller): Session[] {
    const { owner } = caller;
    return this.all().filter(
      ({ header }) => !owner || (isInside(owner.space, header.workspace) && isOpenTo(caller, header)),
    );
  }

  find(caller: Caller, name: string): Session | undefined {
    const session = this.sessions.get(keyOf(caller.options.workspace, name));
    if (session && !isOpenTo(caller, session.header))
      fail(
        problems.sandboxRefuses(
          `The session ${quoted(name)} is less confined than this client must be`,
          'Use another name.',
        ),
      );
    session?.kernel?.authenticate?.(caller);
    return session;
  }

  get(caller: Caller, name: string): Session {
    const session = this.find(caller, name);
    if (session) return session;
    const absence = this.absences.get(keyOf(caller.options.workspace, name));
    if (absence && 'failedStart' in absence) fail(absence.failedStart);
    if (absence?.readers.includes(idOf(caller)))
      fail(problems.shutDownByAnother(name, absence.shutDownBy === PERSON));
    const known = this.of(caller).map(({ header }) => header.name);
    fail(problems.unknownSession(name, known));
  }

  checkRunning(): void {
    if (this.stopping) fail(problems.supervisorStopped());
  }

  /** Refuses if the session, or a new one, would need a kernel too many. */
  checkRoom(caller: Caller, session?: Session): void {
    this.checkRunning();
    if (!session || session.phase.name === 'stopped') this.services.capacity.check(caller.options.maxKernels);
  }

  create(caller: Caller, name: string, binding: Binding): Session {
    const { workspace, sessionIdleS: idleS, maxOwnerSessions } = caller.options;
    if (caller.owner && this.ownedBy(caller).length >= maxOwnerSessions)
      fail(problems.tooManySessions(maxOwnerSessions));
    if (binding.folder !== undefined) makePrivateFolder(binding.cwd);
    const header: Header = {
      t: 'session',
      format: JOURNAL_FORMAT,
      id: randomBytes(5).toString('hex'),
      name,
      workspace,
      ...binding,
      at: Date.now(),
      idleS,
      ephemeral: this.ephemeral ? process.pid : undefined,
    };
    const store = new SessionStore(this.services.home, header);
    store.record(header);
    // Those who used the last session of this name are readers of the new one, and so hear of the shutdown.
    const absence = this.absences.get(keyOf(workspace, name));
    const { readers = [], shutDownBy } = absence && 'readers' in absence ? absence : {};
    const creator = idOf(caller);
    const join = (by: string): number =>
      store.record({ t: 'join', by, creator: by === creator || undefined });
    readers.forEach(join);
    if (shutDownBy !== undefined) store.record({ t: 'act', by: shutDownBy, action: { kind: 'shutdown' } });
    if (creator !== PERSON && !readers.includes(creator)) join(creator);
    return this.add(store);
  }

  /** Takes in a session from its journal. One that had ended, or was ephemeral, is only finished off. */
  async recover(store: SessionStore): Promise<void> {
    const over = store.state.lastStop === 'shutdown' || store.header.ephemeral !== undefined;
    const session = over ? new Session(store, this.services, () => undefined) : this.add(store);
    try {
      await session.resume();
      if (over) await session.finish();
    } catch (error) {
      log(`Session ${store.header.id} could not be resumed`, error);
    }
  }

  /** Forgets the session at once, so that its name is free, and resolves when its kernel is gone. */
  async remove(session: Session, by?: Caller): Promise<void> {
    const key = keyOf(session.header.workspace, session.header.name);
    if (this.sessions.get(key) !== session) return;
    const others = [...session.history.state.readers.byId.keys()].filter(
      (id) => id !== ANY_MODEL && id !== (by && idOf(by)),
    );
    this.forget(key, by && { shutDownBy: idOf(by), readers: others });
    const ended = session.halt('shutdown', by).then(() => session.finish());
    this.ending.add(ended);
    await ended;
    this.ending.delete(ended);
  }

  async removeAll(): Promise<void> {
    await Promise.all([...this.ending, ...this.all().map((session) => this.remove(session))]);
  }

  /** Ends every kernel. The sessions stay. */
  async stopAll(): Promise<void> {
    this.stopping = true;
    const stopOne = async (session: Session): Promise<void> => {
      const { phase } = session;
      if (phase.name === 'stopping') await phase.gone;
      else if (phase.name !== 'stopped') await session.halt('stopped');
      await session.notebook.flush();
    };
    await Promise.all([...this.ending, ...this.all().map(stopOne)]);
  }

  private add(store: SessionStore): Session {
    const { workspace, name, folder, forkOf } = store.header;
    const key = keyOf(workspace, name);
    const session = new Session(store, this.services, (failedStart) => {
      const { kernel, notebook, lastStop } = store.state;
      if (kernel ?? notebook ?? lastStop) return;
      // It never came to be, and leaves nothing behind.
      this.forget(key, { failedStart });
      store.close();
      discard(store.paths.folder);
      if (folder && !forkOf) discard(folder);
    });
    this.sessions.set(key, session);
    this.absences.delete(key);
    return session;
  }

  private forget(key: string, absence: Absence | undefined): void {
    this.sessions.delete(key);
    if (absence) this.absences.set(key, absence);
    const [oldest] = this.absences.keys();
    if (oldest !== undefined && this.absences.size > MAX_ENDED_NAMES) this.absences.delete(oldest);
  }
}
