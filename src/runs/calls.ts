/** The calls that start a run, wait for it and end it. */
import os from 'node:os';
import type { Caller } from '../config/caller.js';
import { confinedCaller, confinementOf, strictConfinement, type Confinement } from '../config/confinement.js';
import { fail, problems } from '../replies/errors/index.js';
import { INTERRUPT_GRACE_S, SNIPPET_TIMEOUT_S, WAIT_S } from '../config/settings.js';
import { within } from '../util/time.js';
import { count, some } from '../util/format.js';
import { languageNamed, LANGUAGES, toolOf } from '../envs/languages.js';
import type { Interpreter } from '../envs/prepare.js';
import { DEFAULT_ENV, resolveEnv } from '../envs/resolve.js';
import { requireSandbox } from '../envs/tools.js';
import { workingFolder } from '../sessions/binding.js';
import { interruptOnCancel, specOf, type Call } from '../sessions/calls.js';
import type { Cell } from '../sessions/cell.js';
import type { Ledger } from '../sessions/ledger.js';
import { streamProgress } from '../sessions/progress.js';
import { sessionName } from '../sessions/requests.js';
import type { ControlResult } from '../sessions/results.js';
import type { EnvRecord } from '../store/records.js';
import { runCompiled } from './compiled.js';
import { runPython } from './python.js';
import { reportRun, type RunReply } from './report.js';
import type { Run, Runner } from './run.js';
import { RUN_ID, type Runs } from './runs.js';

export interface RunCall extends Call {
  runs: Runs;
}

export interface IsolatedRequest {
  codes: string[];
  lang?: string;
  env?: string;
  args?: string[];
  cwd?: string;
  session?: string;
  timeout_s?: number;
  wait_s?: number;
  max_workers?: number;
  sandbox?: boolean;
}

/** The run that an id stands for, unless a session has that name. */
export function runNamed({ registry, runs, caller }: RunCall, name: string): Run | undefined {
  if (!RUN_ID.test(name) || registry.find(caller, name)) return undefined;
  return runs.find(caller, name) ?? fail(problems.unknownRun(name));
}

export function ledgerNamed(call: RunCall, name: string): Ledger {
  return (runNamed(call, name) ?? call.registry.get(call.caller, sessionName(name))).ledger;
}

/** Where a run works, and what confines it. With no folder, each snippet gets an empty one. */
function placeOf(
  { registry, caller }: RunCall,
  { cwd, session, sandbox }: IsolatedRequest,
): { folder?: string; sandbox?: Confinement; env?: EnvRecord } {
  const refuse = (name: string, fault: string): never =>
    fail(problems.badArgument(name, fault, 'give one of cwd, session and sandbox.'));
  if (sandbox === false && caller.options.sandbox)
    fail(
      problems.sandboxRefuses(
        'This server confines all code, and a call cannot turn that off',
        'Leave sandbox out.',
      ),
    );
  if (sandbox && (cwd ?? session) !== undefined)
    refuse(
      'sandbox',
      "gives an empty folder and none of the user's files, so it cannot go with cwd or session",
    );
  if (cwd !== undefined && session !== undefined) refuse('cwd', 'cannot go with session');
  if (sandbox) return { sandbox: strictConfinement(caller.options) };
  if (session === undefined)
    return {
      folder: cwd === undefined ? undefined : workingFolder(caller, cwd),
      sandbox: confinementOf(caller),
    };
  const { header } = registry.get(caller, sessionName(session));
  return { folder: header.cwd, sandbox: header.sandbox, env: header.env };
}

function pythonEnv(
  caller: Caller,
  given: string | undefined,
  lent: EnvRecord | undefined,
  strict: boolean | undefined,
): EnvRecord {
  const env = given === undefined && lent && !lent.program ? lent : resolveEnv(given ?? DEFAULT_ENV, caller);
  if (env.remote && strict)
    fail(
      problems.sandboxRefuses('The sandbox cannot confine a kernel on another machine', 'Use a local env.'),
    );
  return env;
}

export async function runIsolated(call: RunCall, request: IsolatedRequest): Promise<RunReply> {
  const run = startIsolated(call, request);
  interruptOnCancel(call, run, run.cells);
  return followRun(call, run, run.cells, request.wait_s);
}

export function startIsolated(call: RunCall, request: IsolatedRequest): Run {
  const { registry, runs, caller } = call;
  const { maxSnippets, runKeepS } = caller.options;
  const { codes, args = [] } = request;
  registry.checkRunning();
  if (codes.length > maxSnippets)
    fail(
      problems.overLimit(
        `codes has ${count(codes.length, 'snippet')}`,
        'maxSnippets',
        maxSnippets,
        'Send them in several calls.',
      ),
    );
  if (args.some((each) => each.includes('\0')))
    fail(problems.badArgument('args', 'cannot hold a NUL character', 'a list of strings.'));
  const lang = languageNamed(request.lang ?? 'python');
  const place = placeOf(call, request);
  const language = LANGUAGES[lang];
  if (language && request.env !== undefined) fail(problems.pythonOnly('env', lang, 'Leave env out.'));
  const env = language
    ? { name: lang, kind: 'interpreter' as const }
    : pythonEnv(caller, request.env, place.env, request.sandbox);
  const sandbox = env.remote ? undefined : place.sandbox;
  const helper = sandbox ? confinedCaller(caller) : caller;
  if (sandbox) requireSandbox(helper);

  let runner: Runner = (snippet) => runPython(registry.kernels, snippet);
  if (language) {
    const tool = toolOf(helper, language) ?? fail(problems.noToolchain(lang, language.howToGet));
    let shim: Promise<Interpreter> | undefined;
    runner = async (snippet) =>
      runCompiled(snippet, language, tool, await (shim ??= registry.envs.shimInterpreter(helper)));
  }
  const timeoutS = Math.min(request.timeout_s ?? SNIPPET_TIMEOUT_S, sandbox?.timeoutS ?? Infinity);
  const specs = codes.map((code) => specOf(caller, { code, timeout_s: timeoutS }, lang));
  const run = runs.create(caller, {
    env,
    sandbox,
    run: { lang, args },
    folder: place.folder,
    keepS: runKeepS,
    specs,
  });
  run.start(caller, runner, request.max_workers ?? os.availableParallelism());
  return run;
}

export async function followRun(
  call: RunCall,
  run: Run,
  cells: Cell[],
  waitS: number | undefined,
  warning?: string,
): Promise<RunReply> {
  const { caller, signal, onProgress } = call;
  const stopProgress =
    onProgress && streamProgress(cells, run.ledger.paths.cell(cells[0]?.number ?? 0), call, onProgress);
  await within((waitS ?? WAIT_S.initial) * 1000, Promise.all(cells.map((cell) => cell.ended())), signal);
  stopProgress?.();
  signal.throwIfAborted();
  return reportRun(run, cells, caller, warning);
}

function cellsOf({ ledger, cells }: Run, number: number | undefined): Cell[] {
  return number === undefined
    ? cells
    : [ledger.cells.get(number) ?? fail(problems.unknownCell(number, ledger.lastNumber))];
}

export function waitForRun(
  call: RunCall,
  run: Run,
  request: { cell?: number; wait_s?: number; input?: string },
): Promise<RunReply> {
  if (request.input !== undefined) fail(problems.noPrompt());
  return followRun(call, run, cellsOf(run, request.cell), request.wait_s);
}

export async function interruptRun(run: Run, number: number | undefined): Promise<ControlResult> {
  const stopped = run.interrupt(cellsOf(run, number));
  await within(INTERRUPT_GRACE_S * 1000, Promise.all(stopped.map((cell) => cell.ended())));
  const dropped = stopped.map((cell) => cell.number);
  return {
    ok: true,
    session: run.header.id,
    message: dropped.length > 0 ? `Ended: snippet ${some(dropped)}.` : 'Nothing was running.',
    dropped,
    hint: 'Call wait for the results.',
  };
}
