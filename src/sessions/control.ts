/** The calls that never wait in a session's queue. */
import type { Caller } from '../config/caller.js';
import { fail, hints, problems } from '../replies/errors/index.js';
import { WAIT_S } from '../config/settings.js';
import { within } from '../util/time.js';
import { quoted, some } from '../util/format.js';
import type { Call } from './calls.js';
import type { Cell } from './cell.js';
import { noteDeed, statusOf, takeNotices } from './notices.js';
import { sessionName } from './requests.js';
import type { ControlResult, SessionInfo } from './results.js';
import type { Session } from './session.js';
import type { Timeline } from './variables/timeline.js';
import { stateInWords } from './variables/words.js';

export async function interrupt(
  { registry, caller }: Call,
  name: string,
  number?: number,
): Promise<ControlResult> {
  const session = registry.get(caller, sessionName(name));
  const { ledger } = session;
  const only =
    number === undefined
      ? undefined
      : [ledger.cells.get(number) ?? fail(problems.unknownCell(number, ledger.lastNumber))];
  const loading = only === undefined && ledger.timeline.loading !== undefined;
  const { running, dropped } = session.interrupt(only);
  const stopped = running ? [running, ...dropped] : dropped;
  if (stopped.length > 0)
    noteDeed(session, caller, `interrupted cell ${some(stopped.map((cell) => cell.number))}`);
  await running?.until(() => running.outcome !== undefined || running.deaf);
  acknowledge(session, caller, stopped);

  const parts = [
    running ? afterInterrupt(running) : `${only ? 'That cell was not' : 'No cell was'} running.`,
  ];
  if (loading) parts.push('The checkpoint that was loading is interrupted.');
  if (dropped.length > 0)
    parts.push(`Dropped from the queue: cell ${some(dropped.map((cell) => cell.number))}.`);
  const unread =
    running?.unread && running.waiters === 0 && caller.kind === 'model' && hasOutput(session, running);
  return {
    ...done(session, parts.join(' ')),
    cell: running?.number,
    status: running && statusOf(running),
    dropped: dropped.map((cell) => cell.number),
    warning: takeNotices(session, caller).join(' ') || undefined,
    hint: running && !running.outcome ? hints.deaf : unread ? 'Call wait for its last output.' : undefined,
  };
}

export async function reset({ registry, caller, signal }: Call, name: string): Promise<ControlResult> {
  const session = registry.get(caller, sessionName(name));
  registry.checkRoom(caller, session);
  const stopped = session.unfinished;
  takeNotices(session, caller); // What they said was lost is lost anyway.
  noteDeed(session, caller, 'reset this session, so its variables are gone');
  caller.seen.add(session.header.id);
  const { timeline } = session.ledger;
  const before = timeline.now;
  const gone = session.halt('reset').then(() => undefined);
  // A terminal's variables are not the client's, so after a person's reset the next cell starts the kernel.
  const kernel = await within(
    WAIT_S.initial * 1000,
    caller.kind === 'model' ? session.slot.ensure(caller) : gone,
    signal,
  );
  acknowledge(session, caller, stopped);
  if (!kernel && caller.kind === 'model' && session.startFailure && session.slot.state.is === 'stopped')
    fail(session.startFailure);
  const state = kernel ? 'has a new kernel' : 'gets a new kernel for its next cell';
  return {
    ...done(
      session,
      `Session ${quoted(session.header.name)} ${state}, with no variables.${stoppedCells(stopped)}`,
    ),
    hint: wayBack(timeline, before),
    dropped: stopped.map((cell) => cell.number),
  };
}

export async function shutdown({ registry, caller }: Call, name: string): Promise<ControlResult> {
  const session = registry.get(caller, sessionName(name));
  const stopped = session.unfinished;
  session.ledger.notices = [];
  // A remote server can take longer, and the work goes on.
  await within(WAIT_S.initial * 1000, registry.remove(session, caller));
  const kept = session.isJoined ? " The kernel is a person's, and was left running." : '';
  return {
    ...done(
      session,
      `Session ${quoted(session.header.name)} is shut down.${stoppedCells(stopped)}${kept} Its notebook is ${session.notebook.file}`,
    ),
    notebook: session.notebook.file,
    warning: session.ledger.notices.join(' ') || undefined,
    dropped: stopped.map((cell) => cell.number),
  };
}

export async function describe(session: Session): Promise<SessionInfo> {
  const { header, ledger, slot } = session;
  const { kernel } = slot;
  const [first] = session.unfinished;
  const activity = first?.prompt ? 'input_required' : first ? 'busy' : 'idle';
  return {
    name: header.name,
    env: header.env.name,
    python: ledger.kernel?.python ?? header.env.python,
    language: ledger.language,
    version: ledger.kernel?.version,
    status:
      slot.state.is === 'live'
        ? activity
        : slot.state.is === 'stopped' && ledger.lastStop === 'hibernated'
          ? 'hibernated'
          : slot.state.is,
    uptime_s: kernel ? Math.round((Date.now() - kernel.info.startedAt) / 1000) : 0,
    exec_count: ledger.lastNumber,
    pid: kernel?.info.pid,
    memory_bytes: await kernel?.memoryBytes(),
    cwd: header.cwd,
    sandboxed: header.sandbox && true,
    notebook: session.notebook.file,
  };
}

function done(session: Session, message: string): ControlResult {
  return { ok: true, session: session.header.name, message };
}

function wayBack(timeline: Timeline, before: number): string | undefined {
  const [last] = timeline.leadingTo(before);
  if (!last) return undefined;
  if (last.after === before) return 'restore undoes the reset.';
  return `restore with checkpoint ${quoted(last.label ?? String(last.after))} brings back the variables as they were ${stateInWords(last.after)}.`;
}

function stoppedCells(cells: Cell[]): string {
  return cells.length > 0 ? ` Stopped: cell ${some(cells.map((cell) => cell.number))}.` : '';
}

function afterInterrupt(cell: Cell): string {
  if (!cell.outcome) return `Cell ${cell.number} is still running.`;
  if (cell.outcome.status === 'died')
    return `Cell ${cell.number} ended: ${cell.outcome.error?.message ?? ''}`;
  return `Cell ${cell.number} is stopped; variables are kept.`;
}

/** Beyond the traceback of the interrupt itself. */
function hasOutput(session: Session, cell: Cell): boolean {
  return session.ledger
    .outputOf(cell)
    .unreadEntries()
    .some((entry) => entry.kind !== 'error');
}

/** This reply tells how these cells ended, so later ones need not, unless there is output to read. */
function acknowledge(session: Session, caller: Caller, cells: Cell[]): void {
  if (caller.kind === 'person') return;
  for (const cell of cells.filter((each) => each.outcome && !each.reported && each.waiters === 0)) {
    if (!hasOutput(session, cell)) session.ledger.outputOf(cell).markRead(true);
  }
}
