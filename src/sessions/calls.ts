/** The calls that run code and wait for it. Every front door comes through here. */
import { isDeepStrictEqual } from 'node:util';
import type { Caller } from '../config/caller.js';
import { fail, hints, problems } from '../replies/errors/index.js';
import { WAIT_S } from '../config/settings.js';
import { count, duration, quoted } from '../util/format.js';
import { DEFAULT_ENV, languageOf, resolveEnv } from '../envs/resolve.js';
import type { CellSpec } from '../store/records.js';
import { bindingWarnings, createSession, type Binding } from './binding.js';
import type { Cell } from './cell.js';
import { noteDeed } from './notices.js';
import { streamProgress, type OnProgress } from './progress.js';
import type { Registry } from './registry.js';
import { report, type ReportOptions } from './report.js';
import { checkCode, checkInputs, sessionName, tidyCode } from './requests.js';
import type { CellReply } from './results.js';
import type { Session } from './session.js';
import { summaryOf } from './variables/helpers.js';

/** With a full disk, cells still run until this much history waits in memory. */
const MOST_UNWRITTEN_BYTES = 64_000_000;

export interface Call {
  registry: Registry;
  caller: Caller;
  /** Fires when nobody will read the reply. */
  signal: AbortSignal;
  /** Whether that was a cancel, as against a lost connection. */
  cancelled(): boolean;
  onProgress?: OnProgress;
  /** Progress is every event as it came, and not a short message. */
  live?: boolean;
}

export interface ExecuteRequest extends Binding {
  session: string;
  code: string;
  timeout_s?: number;
  wait_s?: number;
  inputs?: Record<string, unknown>;
  idempotency_key?: string;
  /** `sys.argv`, from this cell on. */
  argv?: string[];
}

export interface WaitRequest {
  session: string;
  cell?: number;
  wait_s?: number;
  input?: string;
}

/** Nothing is awaited before the cell is queued, so calls queue in the order they arrive. */
export async function execute(call: Call, request: ExecuteRequest): Promise<CellReply> {
  const name = sessionName(request.session);
  const spec = specOf(call.caller, request, languageFor(call, name, request.env) ?? 'python');
  const existing = call.registry.find(call.caller, name);
  const first = existing && repeated(existing, spec);
  if (existing && first) {
    const warnings = [
      `This idempotency_key was used before: this is the result of cell ${first.number}, which did not run again.`,
    ];
    return follow(call, existing, [first], request.wait_s, { whole: true, warnings });
  }
  const { session, warnings } = admit(call, name, request);
  const cells = [session.submit(spec, call.caller)];
  noteDeed(session, call.caller, `ran cell ${session.ledger.lastNumber}: ${quoted(spec.code)}`);
  interruptOnCancel(call, session, cells);
  return follow(call, session, cells, request.wait_s, { whole: true, warnings });
}

export async function wait(call: Call, request: WaitRequest): Promise<CellReply> {
  const session = call.registry.get(call.caller, sessionName(request.session));
  const { ledger } = session;
  const numbered = (number: number): Cell =>
    ledger.cells.get(number) ?? fail(problems.unknownCell(number, ledger.lastNumber));
  const named = request.cell === undefined ? undefined : numbered(request.cell);
  if (request.input !== undefined) {
    if (named && !named.prompt) fail(problems.noPrompt());
    const asker = session.answer(request.input.replace(/\r?\n$/, ''));
    noteDeed(session, call.caller, `answered the prompt of cell ${asker.number}`);
    return follow(call, session, ledger.restOfBatch(asker), request.wait_s, { whole: false });
  }
  if (named) return follow(call, session, [named], request.wait_s, { whole: named.outcome !== undefined });

  // Late output comes with any reply, and must not keep a wait from the cell that is still going.
  const open = [...ledger.open].sort((a, b) => a.number - b.number);
  const oldest = open.find((cell) => !cell.reported) ?? open[0];
  if (oldest)
    return follow(call, session, oldest.reported ? [oldest] : ledger.restOfBatch(oldest), request.wait_s, {
      whole: false,
    });
  const last = ledger.lastRun ?? numbered(Math.max(ledger.lastNumber, 1));
  return follow(call, session, [last], request.wait_s, { whole: false, hint: hints.nothingNew });
}

/** The language that a cell sent to this name would be run in, if that is known yet. */
export function languageFor({ registry, caller }: Call, name: string, env = DEFAULT_ENV): string | undefined {
  const existing = registry.find(caller, name);
  return existing ? existing.ledger.language : languageOf(resolveEnv(env, caller));
}

export function specOf(
  { options }: Caller,
  request: Omit<ExecuteRequest, 'session'>,
  language: string,
): CellSpec {
  checkCode(request.code, options);
  if (request.inputs) checkInputs(request.inputs, options);
  return {
    code: tidyCode(request.code, language),
    inputs: request.inputs,
    key: request.idempotency_key,
    argv: request.argv,
    timeoutS: request.timeout_s,
    replyChars: options.maxOutputChars,
    diskBytes: options.maxDiskOutputBytes,
  };
}

/** The session that new cells go to, created if need be, and what its caller should know. */
export function admit(
  call: Call,
  name: string,
  { env, cwd }: Binding,
): { session: Session; warnings: NonNullable<ReportOptions['warnings']> } {
  const { registry, caller } = call;
  const existing = registry.find(caller, name);
  registry.checkRoom(caller, existing);
  if (existing) checkQueue(existing, caller);
  const warnings = existing
    ? [resumed(existing, caller), ...bindingWarnings(existing.header, caller, { env, cwd })]
    : [];
  const session = existing ?? createSession(registry, caller, name, { env, cwd });
  caller.seen.add(session.header.id);
  return { session, warnings: warnings.filter((text) => text !== undefined) };
}

export function interruptOnCancel(
  call: Call,
  target: { interrupt(cells: Cell[]): unknown },
  cells: Cell[],
): void {
  const sentAt = Date.now();
  const onAbort = (): void => {
    if (call.cancelled() && Date.now() - sentAt <= call.caller.options.clientTimeoutS * 1000)
      target.interrupt(cells);
  };
  if (call.signal.aborted) onAbort();
  call.signal.addEventListener('abort', onAbort);
}

/**
 * Waits until the cells have ended, one fails or needs the caller, or the wait passes. The reply
 * is about the cell reached by then, with the output of those before it.
 */
export async function follow(
  call: Call,
  session: Session,
  cells: Cell[],
  waitS: number | undefined,
  options: ReportOptions,
): Promise<CellReply> {
  const { caller, signal, onProgress } = call;
  const deadline =
    performance.now() + (waitS ?? (caller.kind === 'person' ? Infinity : WAIT_S.initial)) * 1000;
  const stopProgress =
    onProgress && streamProgress(cells, session.ledger.paths.cell(cells[0]?.number ?? 0), call, onProgress);
  const reached: Cell[] = [];
  for (const cell of cells) cell.waiters += 1;
  for (const cell of cells) {
    const knownDeaf = cell.deaf;
    const needsCaller = (): boolean =>
      cell.outcome !== undefined || cell.prompt !== undefined || (cell.deaf && !knownDeaf);
    await cell.until(needsCaller, deadline - performance.now(), signal);
    reached.push(cell);
    if (cell.outcome?.status !== 'ok') break;
  }
  for (const cell of cells) cell.waiters -= 1;
  stopProgress?.();
  signal.throwIfAborted();
  if (session.startFailure && !session.ledger.kernel) fail(session.startFailure);
  const subject = reached.pop() ?? fail(problems.internal('there was no cell to wait for'));
  return report(session, subject, caller, {
    ...options,
    signal,
    before: reached,
    after: cells.slice(reached.length + 1),
  });
}

function repeated(session: Session, { key, code, inputs }: CellSpec): Cell | undefined {
  const first = key === undefined ? undefined : session.ledger.byKey.get(key);
  if (key === undefined || !first) return undefined;
  const same = first.spec.code === code && isDeepStrictEqual(first.spec.inputs, inputs);
  return same ? first : fail(problems.keyReused(key, first.number));
}

function checkQueue(session: Session, { options: { maxQueuedCells } }: Caller): void {
  const { trouble, unwrittenBytes } = session.ledger.journal;
  if (trouble && unwrittenBytes > MOST_UNWRITTEN_BYTES) fail(problems.system(trouble));
  const queued = session.unfinished.length - 1;
  if (queued < maxQueuedCells) return;
  fail(
    problems.overLimit(
      `This session already has ${count(queued, 'queued cell')}`,
      'maxQueuedCells',
      maxQueuedCells,
      'Call wait until the queue is shorter, or interrupt to empty it.',
    ),
  );
}

function resumed(
  { header, ledger, slot, unfinished }: Session,
  caller: Caller,
): Promise<string> | string | undefined {
  const idleMs = unfinished.length > 0 ? 0 : Date.now() - ledger.lastActive;
  if (
    caller.kind === 'person' ||
    (caller.seen.has(header.id) && idleMs < caller.options.resumeNoticeS * 1000)
  )
    return undefined;
  const facts = `created ${duration(Date.now() - header.at)} ago, ${count(ledger.lastNumber, 'cell')}, idle for ${duration(idleMs)}`;
  const opening = `Resumed the existing session ${quoted(header.name)} (${facts}).`;
  if (!slot.kernel) return opening;
  return summaryOf(slot.kernel, ledger.lastNumber + 1).then(
    (main) =>
      `${opening} Its variables are still there${main ? `: ${main}` : ''}. Use another name for a fresh one.`,
  );
}
