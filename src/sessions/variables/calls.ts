/** The calls that save a session's variables and go back to them. They take their turn among its cells. */
import { fail, hints, problemOf, problems } from '../../replies/errors/index.js';
import { describeFailure } from '../../replies/errors/kernels.js';
import { MAX_NAME_CHARS, WAIT_S } from '../../config/settings.js';
import { deferred, within } from '../../util/time.js';
import { count, quoted, size, some } from '../../util/format.js';
import type { Kernel } from '../../kernel/types.js';
import type { Checkpoint, Loading, Missing } from '../../store/records.js';
import type { Call } from '../calls.js';
import { noteDeed, takeNotices } from '../notices.js';
import { sessionName } from '../requests.js';
import type { Session } from '../session.js';
import { summaryOf } from './helpers.js';
import { checkpointsOf } from './saver.js';
import { EMPTY, FORKED } from './timeline.js';
import { choicesInWords, missingInWords, sentences, stateInWords } from './words.js';

interface Outcome {
  message: string;
  /** The cell that the variables are as they were after. */
  cell?: number;
  label?: string;
  variables?: number;
  bytes?: number;
  written_bytes?: number;
  unsaved?: Missing[];
  removed?: string[];
  kept?: Missing[];
  lost?: Missing[];
  hint?: string;
}

export interface CheckpointResult extends Outcome {
  ok: true;
  session: string;
  status: 'ok' | 'running';
  warning?: string;
}

interface Target {
  state: number;
  checkpoint?: Checkpoint;
  /** The change that going there undoes, if no checkpoint was named. */
  undoes?: string;
}

/** Refuses a session whose kernel cannot have our helpers. */
export function withHelpers({ registry, caller }: Call, name: string, feature: string): Session {
  const session = registry.get(caller, sessionName(name));
  const { language = 'python', kernel, header } = session.ledger;
  if (language !== 'python') fail(problems.pythonOnly(feature, language, 'Use execute.'));
  if (kernel ? !kernel.helpers : header.env.program !== undefined) fail(problems.noHelpers(feature));
  return session;
}

export async function kernelOf(
  { registry, caller }: Call,
  session: Session,
  recovered = true,
): Promise<Kernel> {
  registry.checkRoom(caller, session);
  const kernel = await (recovered ? session.loader.revive(caller) : session.slot.ensure(caller));
  return kernel ?? fail(session.startFailure ?? problems.endedMeanwhile());
}

export function checkpoint(
  call: Call,
  request: { session: string; label?: string; wait_s?: number },
): Promise<CheckpointResult> {
  const session = withHelpers(call, request.session, 'checkpoint');
  const label = request.label?.normalize('NFC').trim() || undefined;
  if (
    label !== undefined &&
    (cellIn(label) !== undefined || label.length > MAX_NAME_CHARS || /\p{C}/u.test(label))
  )
    fail(
      problems.badArgument(
        'label',
        `cannot be ${quoted(label)}`,
        `up to ${MAX_NAME_CHARS} characters on one line, and not a cell's number, e.g. "cleaned".`,
      ),
    );
  return inTurn(call, session, 'checkpoint', request.wait_s, async () => {
    const kernel = await kernelOf(call, session);
    const moved = label !== undefined && session.ledger.timeline.labels.includes(label);
    const saved = await session.saver.save(kernel, { label, whole: true });
    if ('failure' in saved) fail(problems.notSaved(describeFailure(saved.failure)));
    const { after, variables, bytes, written, unsaved } = saved;
    return {
      message: sentences(
        `Saved ${count(variables, 'variable')} (${size(bytes)}) ${stateInWords(after)}${label === undefined ? '' : ` as ${quoted(label)}`}.`,
        moved && 'The label no longer names its earlier checkpoint.',
        missingInWords('Not saved', unsaved),
      ),
      cell: Math.max(after, EMPTY),
      label,
      variables,
      bytes,
      written_bytes: written,
      unsaved,
    };
  });
}

export function restore(
  call: Call,
  request: { session: string; checkpoint?: string; into?: string; wait_s?: number },
): Promise<CheckpointResult> {
  const session = withHelpers(call, request.session, 'restore');
  if (request.into !== undefined) return fork(call, session, sessionName(request.into), request);
  return inTurn(call, session, 'restore', request.wait_s, async () => {
    const { saver, loader, ledger } = session;
    await Promise.all([saver.settled, loader.settled]);
    const target = targetOf(session, request.checkpoint);
    const kernel = await kernelOf(call, session, false);
    await loader.settled; // An inspect may have set off a recovery meanwhile.
    const from = ledger.timeline.now;
    if (!ledger.timeline.owed) await saver.ensure(kernel, target.checkpoint?.id);
    const outcome = await load(session, session, kernel, target, {
      id: target.checkpoint?.id,
      after: target.state,
    });
    noteDeed(session, call.caller, `restored the variables as they were ${stateInWords(target.state)}`);
    const undoable = from === EMPTY || ledger.timeline.at(from) !== undefined;
    return {
      ...outcome,
      message: sentences(
        target.undoes && `Undid ${target.undoes}.`,
        outcome.message,
        'Files and other side effects stay.',
      ),
      hint: undoable ? hints.restored : undefined,
    };
  });
}

/** The first session is only read, so this need not wait for its cells. */
async function fork(
  call: Call,
  source: Session,
  name: string,
  request: { checkpoint?: string; wait_s?: number },
): Promise<CheckpointResult> {
  const { registry, caller, signal } = call;
  const { header, ledger, saver } = source;
  // The checkpoint that is meant may be the one that is due.
  const kernel = source.resting;
  await within(
    (request.wait_s ?? WAIT_S.initial) * 500,
    kernel ? saver.ensure(kernel) : saver.settled,
    signal,
  );
  signal.throwIfAborted();
  if (registry.find(caller, name)) fail(problems.sessionExists(name));
  const target = targetOf(source, request.checkpoint);
  registry.checkRoom(caller);
  registry.checkQuota(caller);
  const session = registry.create(caller, name, {
    env: header.env,
    cwd: header.cwd,
    sandbox: header.sandbox,
    folder: header.folder,
    forkOf: { id: header.id, name: header.name },
  });
  caller.seen.add(session.header.id);
  return inTurn(call, session, 'restore', (request.wait_s ?? WAIT_S.initial) / 2, async () => {
    try {
      const { checkpoint } = target;
      const after = checkpoint ? FORKED : EMPTY;
      const outcome = await load(source, session, await kernelOf(call, session, false), target, {
        id: checkpoint?.id,
        after,
        source: checkpoint && checkpointsOf(ledger),
      });
      if (checkpoint) session.ledger.record({ t: 'checkpoint', ...checkpoint, after, label: 'fork' });
      return {
        ...outcome,
        message: sentences(
          `Session ${quoted(name)} is new, and ${quoted(header.name)} is unchanged.`,
          outcome.message,
          target.undoes && `That is from before ${target.undoes}; pass checkpoint to fork from elsewhere.`,
        ),
      };
    } catch (error) {
      if (registry.find(caller, name) === session) void registry.remove(session);
      throw error;
    }
  });
}

async function load(
  owner: Session,
  session: Session,
  kernel: Kernel,
  { state }: Target,
  loading: Loading,
): Promise<Outcome> {
  const loaded = await session.loader.load(kernel, loading);
  if ('failure' in loaded)
    fail(problems.notRestored(describeFailure(loaded.failure), session.ledger.timeline.fatalLoads > 0));
  if ('damaged' in loaded) {
    const { timeline } = owner.ledger;
    const earlier = timeline.leadingTo(state).filter(({ id }) => id !== loading.id);
    const ids = earlier.map(({ id }) => id);
    const found = await kernel.request('first_intact', { folder: checkpointsOf(owner.ledger), ids });
    const intact = 'failure' in found ? undefined : earlier.find(({ id }) => id === found.id);
    const offer =
      intact &&
      `The one before it is intact: restore with checkpoint ${quoted(intact.label ?? String(intact.after))}.`;
    fail(
      problems.damagedCheckpoint(stateInWords(state), loaded.damaged, offer ?? 'No earlier one is intact.'),
    );
  }
  const { restored, removed, kept, lost } = loaded;
  const main = await summaryOf(kernel);
  return {
    message: sentences(
      `The variables are as they were ${stateInWords(state)}${main ? `: ${main}` : ''}.`,
      removed.length > 0 && `Removed: ${some(removed)}.`,
      missingInWords('Kept as they are now, since the checkpoint could not hold them', kept),
      missingInWords('Not restored', lost),
    ),
    cell: Math.max(state, EMPTY),
    variables: restored,
    removed,
    kept,
    lost,
  };
}

function cellIn(text: string): number | undefined {
  const [, digits] = /^(?:cell\s*)?(\d+)$/i.exec(text) ?? [];
  return digits === undefined ? undefined : Number(digits);
}

function targetOf({ ledger: { timeline } }: Session, given: string | undefined): Target {
  const refuse = (what: string): never => fail(problems.noCheckpoint(what, choicesInWords(timeline)));
  const standingAt = (state: number, what: string): Target => ({
    state,
    checkpoint: state === EMPTY ? undefined : (timeline.at(state) ?? refuse(what)),
  });
  if (given === undefined) {
    const { to, what, checkpoint: id } = timeline.undo ?? refuse('to go back to, since no cell has run');
    const target = standingAt(to, `from just before ${what}`);
    return {
      ...target,
      checkpoint: timeline.checkpoints.find((each) => each.id === id) ?? target.checkpoint,
      undoes: what,
    };
  }
  const name = given.normalize('NFC').trim();
  const cell = cellIn(name);
  if (cell !== undefined) return standingAt(cell, `after cell ${cell}`);
  const checkpoint =
    timeline.checkpoints.find(({ label }) => label === name) ?? refuse(`labelled ${quoted(name)}`);
  return { state: checkpoint.after, checkpoint };
}

/** Work that has not begun when the wait passes is dropped. Work that has goes on, and tells a later reply. */
async function inTurn(
  { caller, signal }: Call,
  session: Session,
  tool: string,
  waitS: number | undefined,
  work: () => Promise<Outcome>,
): Promise<CheckpointResult> {
  const { header, ledger } = session;
  const turn: { is: 'waiting' | 'begun' | 'dropped' } = { is: 'waiting' };
  const ended = deferred<PromiseSettledResult<Outcome>>();
  const halts = session.halts;
  session.inTurn(async () => {
    if (turn.is === 'dropped') return;
    turn.is = 'begun';
    const [settled] = await Promise.allSettled([
      session.halts === halts ? work() : Promise.resolve().then(() => fail(problems.endedMeanwhile())),
    ]);
    if (settled.status === 'rejected' && tool === 'restore' && session.halts === halts)
      session.skipWaiting('the restore ahead of it failed');
    ended.resolve(settled);
  });
  const settled = await within((waitS ?? WAIT_S.initial) * 1000, ended.promise, signal);
  if (settled?.status === 'rejected') throw settled.reason;
  const base = { ok: true as const, session: header.name };
  if (settled)
    return {
      ...base,
      status: 'ok',
      ...settled.value,
      warning: takeNotices(session, caller).join(' ') || undefined,
    };
  if (turn.is === 'waiting') {
    turn.is = 'dropped';
    fail(problems.sessionBusy(tool, session.unfinished[0]?.number));
  }
  void ended.promise.then((late) => {
    const text = late.status === 'fulfilled' ? late.value.message : problemOf(late.reason).message;
    ledger.record({ t: 'notice', text: `The ${tool} has ended. ${text}` });
  });
  return { ...base, status: 'running', message: `The ${tool} goes on.`, hint: hints.goesOn };
}
