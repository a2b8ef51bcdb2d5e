/** Every session of this process, looked up by workspace and name. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import type { Caller } from '../config/caller.js';
import { mayUse } from '../config/confinement.js';
import { fail, messageOf, problems, type Problem } from '../replies/errors/index.js';
import { discard, isInside } from '../util/files.js';
import { log } from '../util/log.js';
import { quoted } from '../util/format.js';
import { mayUseRemotes } from '../envs/remotes.js';
import type { Envs } from '../envs/index.js';
import type { KernelFactory } from '../kernel/factory.js';
import { JOURNAL_FORMAT, type Header } from '../store/records.js';
import { Ledger } from './ledger.js';
import { Room } from './room.js';
import { Session } from './session.js';

function keyOf(workspace: string, name: string): string {
  return `${workspace}\0${name}`;
}

export function isOpenTo(caller: Caller, { env, sandbox }: Header): boolean {
  return env.remote ? mayUseRemotes(caller) : mayUse(caller, sandbox);
}

export class Registry {
  private readonly sessions = new Map<string, Session>();
  /** Why a session never came to be, for a caller whose wait had passed by then. */
  private readonly stillborn = new Map<string, Problem>();
  /** Names that a person shut down, for a model that may still count on them. */
  private readonly endedByPerson = new Set<string>();
  private readonly room = new Room(() => this.all());
  private stopping = false;
  private readonly ending = new Set<Promise<void>>();

  constructor(
    readonly home: string,
    private readonly ephemeral: boolean,
    readonly envs: Envs,
    readonly kernels: KernelFactory,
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

  get kernelCount(): number {
    return this.room.kernelCount;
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
    session?.slot.kernel?.authenticate?.(caller);
    return session;
  }

  get(caller: Caller, name: string): Session {
    const { workspace } = caller.options;
    const known = (): string[] => this.of(caller).map((session) => session.header.name);
    return (
      this.find(caller, name) ??
      fail(this.stillborn.get(keyOf(workspace, name)) ?? problems.unknownSession(name, known()))
    );
  }

  /** An owner's sessions, those of its users included. For anyone else, all. */
  ownedBy(caller: Caller): Session[] {
    const { owner } = caller;
    return this.all().filter(
      ({ header }) => !owner || (isInside(owner.space, header.workspace) && isOpenTo(caller, header)),
    );
  }

  checkQuota(caller: Caller): void {
    const { maxOwnerSessions } = caller.options;
    if (caller.owner && this.ownedBy(caller).length >= maxOwnerSessions)
      fail(problems.tooManySessions(maxOwnerSessions));
  }

  checkRunning(): void {
    if (this.stopping) fail(problems.supervisorStopped());
  }

  /** Refuses if the session, or a new one, would need a kernel too many. */
  checkRoom(caller: Caller, session?: Session): void {
    this.checkRunning();
    if (!session || session.slot.state.is === 'stopped') this.room.check(caller);
  }

  create(
    caller: Caller,
    name: string,
    binding: Pick<Header, 'env' | 'cwd' | 'sandbox' | 'folder' | 'forkOf'>,
  ): Session {
    const { workspace, sessionIdleS: idleS } = caller.options;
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
    const ledger = new Ledger(this.home, header);
    ledger.record(header);
    if (this.endedByPerson.delete(keyOf(workspace, name)) && caller.kind === 'model')
      ledger.record({
        t: 'notice',
        text: 'A person shut down the last session of this name, so this is a new one with no variables.',
      });
    return this.add(ledger);
  }

  /** Takes in a session from its journal. One that had ended, or was ephemeral, is only finished off. */
  async restore(ledger: Ledger): Promise<void> {
    const over = ledger.lastStop === 'shutdown' || ledger.header.ephemeral !== undefined;
    const session = over ? this.sessionOf(ledger, () => undefined) : this.add(ledger);
    try {
      await session.resume();
      if (over) await this.finish(session);
    } catch (error) {
      log(`Session ${ledger.header.id} could not be resumed`, error);
    }
  }

  /** Forgets the session at once, so that its name is free, and resolves when its kernel is gone. */
  async remove(session: Session, by?: Caller): Promise<void> {
    if (by?.kind === 'person') this.endedByPerson.add(keyOf(session.header.workspace, session.header.name));
    this.sessions.delete(keyOf(session.header.workspace, session.header.name));
    const ended = session.halt('shutdown').then(() => this.finish(session));
    this.ending.add(ended);
    await ended;
    this.ending.delete(ended);
  }

  async removeAll(): Promise<void> {
    await Promise.all([
      ...this.ending,
      ...this.all().map((session) => this.remove(session)),
      this.kernels.endSpares(),
    ]);
  }

  /** Ends every kernel. The sessions stay. */
  async stopAll(): Promise<void> {
    this.stopping = true;
    const stopOne = async (session: Session): Promise<void> => {
      const { state } = session.slot;
      await (state.is === 'stopped' ? state.gone : session.halt('stopped'));
      await session.notebook.flush();
    };
    await Promise.all([...this.ending, ...this.all().map(stopOne), this.kernels.endSpares()]);
  }

  /** Journals all that is only in memory, before the process ends. */
  save(): void {
    for (const session of this.all()) session.ledger.close();
  }

  private async finish({ ledger, notebook }: Session): Promise<void> {
    await notebook.close();
    await fs.promises.rm(ledger.paths.checkpoints, { recursive: true, force: true }).catch(() => undefined);
    ledger.close();
    // Until it is marked, the journal is safe from `prune`, and the next supervisor tries again.
    if (notebook.trouble ?? ledger.journal.trouble) return;
    try {
      fs.writeFileSync(ledger.paths.ended, '');
    } catch (error) {
      log(`Session ${ledger.header.id} could not be marked as ended: ${messageOf(error)}`);
    }
  }

  private sessionOf(ledger: Ledger, startFailed: (problem: Problem) => void): Session {
    return new Session(this.kernels, this.home, ledger, {
      startFailed,
      makeRoom: (caller, session) => this.room.make(caller, session),
    });
  }

  private add(ledger: Ledger): Session {
    const key = keyOf(ledger.header.workspace, ledger.header.name);
    const session = this.sessionOf(ledger, (problem) => {
      if (ledger.kernel ?? ledger.notebook ?? ledger.lastStop) return;
      this.sessions.delete(key);
      this.stillborn.set(key, problem);
      ledger.close();
      discard(ledger.paths.folder);
      if (ledger.header.folder && !ledger.header.forkOf) discard(ledger.header.folder);
    });
    this.sessions.set(key, session);
    this.stillborn.delete(key);
    return session;
  }
}
