/** Every error that a caller can see: a stable code, what happened, and what to do next. */
import { flagOf, INTERRUPT_GRACE_S, MAX_NAME_CHARS, type Limits } from './settings.js';
import { byLikeness, count, quoted, size, some } from './words.js';

export interface Problem {
  code: string;
  message: string;
  hint: string;
  /** For an exception in a cell: its type and traceback. */
  name?: string;
  traceback?: string;
}

export class KernelmuxError extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

export function fail(problem: Problem): never {
  throw new KernelmuxError(problem);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function problemOf(error: unknown): Problem {
  if (error instanceof KernelmuxError) return error.problem;
  if (error instanceof Error && 'syscall' in error) return problems.system(error.message);
  return problems.internal(messageOf(error));
}

export function problemText({ code, message, hint }: Problem): string {
  return `[error: ${code}] ${message}\nNext: ${hint}`;
}

/** For a failure before any client is served. */
export function exitWith(error: unknown): void {
  const { message, hint } = problemOf(error);
  process.stderr.write(`kernelmux: ${message} ${hint}\n`, () => process.exit(2));
}

function problem(code: string, message: string, hint: string): Problem {
  return { code, message, hint };
}

function nearest(name: string, known: readonly string[]): string {
  const [best] = byLikeness(name, known);
  return best === undefined ? '' : `Did you mean ${quoted(best)}? `;
}

const RAN_ON = '; that stopped only the step that it was in, and it ran on to its end';
const KEPT = 'Variables are kept.';

export const problems = {
  internal: (cause: string) =>
    problem(
      'internal_error',
      `kernelmux failed unexpectedly: ${cause}`,
      'Try once more. If it fails again, call reset, or see the log in the kernelmux home.',
    ),
  system: (cause: string) =>
    problem(
      'system_error',
      `The system refused: ${cause}`,
      'Check the free disk space and the permissions of that path, then try again.',
    ),
  badOption: (source: string, fault: string, name = '', known: readonly string[] = []) =>
    problem('invalid_option', `${source} ${fault}.`, `${nearest(name, known)}See kernelmux --help.`),
  usage: (message: string) => problem('invalid_option', message, 'See kernelmux --help.'),
  unknownClient: (name: string, known: readonly string[]) =>
    problem(
      'invalid_option',
      `${quoted(name)} is not a client that kernelmux knows.`,
      `Clients: ${byLikeness(name, known).join(', ')}.`,
    ),
  badClientConfig: (file: string, fault: string) =>
    problem(
      'invalid_client_config',
      `${file} was left as it is: ${fault}.`,
      'Mend it, or edit the entry by hand.',
    ),
  noSupervisor: (cause: string) =>
    problem(
      'supervisor_unavailable',
      `The supervisor could not be started: ${cause}`,
      'Run kernelmux doctor, or start the server with --ephemeral.',
    ),
  silentSupervisor: (pid: number | undefined) =>
    problem(
      'supervisor_unavailable',
      `The supervisor (pid ${pid ?? 'unknown'}) does not answer.`,
      'Try again. If it stays silent, end that process; the kernels outlive it.',
    ),
  supervisorLost: () =>
    problem(
      'supervisor_restarted',
      'The supervisor ended during this call, and a new one takes over. Kernels and their variables outlive it, and a cell that it had received goes on.',
      'Do not send the code again yet: call wait to see whether it ran. Other calls can be repeated.',
    ),
  supervisorStopped: () =>
    problem(
      'supervisor_stopped',
      'kernelmux was stopped during this call, with its kernels. Sessions keep their history.',
      'The next call starts it again, with no variables.',
    ),
  noSandbox: () =>
    problem(
      'sandbox_unavailable',
      'This version has no sandbox, and will not run unconfined when asked for one.',
      'Turn the sandbox option off to run code with your own rights.',
    ),

  unknownTool: (name: string, known: readonly string[]) =>
    problem(
      'unknown_tool',
      `There is no tool ${quoted(name)}.`,
      `${nearest(name, known)}Tools: ${known.join(', ')}.`,
    ),
  unknownParameter: (name: string, known: readonly string[]) =>
    problem(
      'invalid_arguments',
      `There is no parameter ${quoted(name)}. Nothing was done.`,
      known.length
        ? `${nearest(name, known)}Parameters: ${known.join(', ')}.`
        : 'This tool takes no parameters.',
    ),
  badArgument: (name: string, fault: string, meaning: string) =>
    problem('invalid_arguments', `${name} ${fault}. Nothing was done.`, `${name}: ${meaning}`),
  badSessionName: (name: string) =>
    problem(
      'invalid_session_name',
      `${quoted(name)} cannot be a session's name.`,
      `Use 1 to ${MAX_NAME_CHARS} letters, digits, spaces, ".", "_" or "-".`,
    ),
  overLimit: (fact: string, key: keyof Limits, limit: number, advice: string) =>
    problem(
      'limit_exceeded',
      `${fact}; the limit is ${limit.toLocaleString('en-US')} (--${flagOf(key)}). Nothing ran.`,
      advice,
    ),

  unknownSession: (name: string, known: readonly string[], where = 'this workspace') =>
    problem(
      'unknown_session',
      `There is no session ${quoted(name)} in ${where}.`,
      known.length
        ? `Sessions: ${some(byLikeness(name, known).map(quoted))}. execute creates a new one.`
        : 'There are none yet; execute creates one.',
    ),
  ambiguousSession: (name: string, workspaces: readonly string[]) =>
    problem(
      'ambiguous_session',
      `${quoted(name)} is a session in several workspaces: ${some(workspaces)}.`,
      'Choose one with --workspace.',
    ),
  unknownCell: (cell: number, last: number) =>
    problem(
      'unknown_cell',
      `This session has no cell ${cell}.`,
      last ? `Its cells are 1 to ${last}.` : 'It has no cells yet; call execute.',
    ),
  noPrompt: () =>
    problem(
      'no_prompt',
      'No cell is waiting for input, so the input was not sent.',
      'Call wait without input to see the state of the session.',
    ),
  keyReused: (key: string, cell: number) =>
    problem(
      'idempotency_conflict',
      `The idempotency_key ${quoted(key)} belongs to cell ${cell}, which had other code or inputs. Nothing ran.`,
      `Use a new key, or call wait with cell ${cell} for that result.`,
    ),
  badFolder: (folder: string) =>
    problem(
      'invalid_cwd',
      `The folder ${quoted(folder)} does not exist.`,
      'Create it, or start a session with another cwd. A relative cwd starts from the workspace.',
    ),

  noSuchFile: (file: string, name: string, nearby: readonly string[]) =>
    problem(
      'file_not_found',
      `There is no file ${quoted(file)}.`,
      `${nearest(name, nearby)}A relative path starts from the session's folder.`,
    ),
  badNotebook: (file: string, fault: string) =>
    problem(
      'invalid_notebook',
      `${file} cannot be run: ${fault}.`,
      'Nothing ran. Mend the file, or send its code with execute.',
    ),
  otherLanguage: (file: string, its: string, ours: string) =>
    problem(
      'invalid_notebook',
      `${file} is in ${quoted(its)}, and the session runs ${ours}. Nothing ran.`,
      'Use a session whose env has that language.',
    ),
  notOurs: (file: string, edited: boolean) =>
    problem(
      'file_exists',
      `${file} ${edited ? 'was edited after this session saved it' : 'exists, and this session did not write it'}, so it was left as it is.`,
      'Save under another name.',
    ),

  noHelpers: (feature: string) =>
    problem(
      'unsupported_kernel',
      `${feature} needs a kernel that kernelmux set up, and this one is a person's or has a launcher of its own.`,
      'Use execute, e.g. with %whos or pickle.',
    ),
  unknownVariable: (name: string, cause: string, known: readonly string[]) =>
    problem(
      'unknown_variable',
      `${quoted(name)} was not found: ${cause}.`,
      `${nearest(/\w*/.exec(name)?.[0] ?? '', known)}inspect with no name lists the variables.`,
    ),
  notInspected: (why: string) =>
    problem(
      'inspect_failed',
      `The kernel gave no answer, because ${why}. Nothing was changed.`,
      'Try again when any running cell has ended, or use execute.',
    ),
  sessionBusy: (tool: string, cell: number | undefined) =>
    problem(
      'session_busy',
      `The ${tool} was not done, because ${cell === undefined ? 'an earlier checkpoint or restore' : `cell ${cell}`} has not ended.`,
      'Call wait or interrupt, then try again.',
    ),
  endedMeanwhile: () =>
    problem(
      'interrupted',
      'The session was reset, shut down or stopped during this call, which was not carried out.',
      'Repeat it if it is still wanted.',
    ),
  sessionExists: (name: string) =>
    problem(
      'session_exists',
      `There is a session ${quoted(name)} already. Nothing was changed.`,
      'Give into a new name.',
    ),
  notSaved: (why: string) =>
    problem(
      'checkpoint_failed',
      `No checkpoint was taken: ${why}. Earlier ones are kept.`,
      'Mend the cause, or write what matters to files.',
    ),
  noCheckpoint: (what: string, choices: string) =>
    problem('unknown_checkpoint', `There is no checkpoint ${what}. Nothing was changed.`, choices),
  damagedCheckpoint: (state: string, fault: string, offer: string) =>
    problem(
      'checkpoint_damaged',
      `The checkpoint ${state} cannot be used: ${fault}. Nothing was changed.`,
      offer,
    ),
  notRestored: (why: string, died: boolean) =>
    problem(
      'restore_failed',
      `The checkpoint was not restored: ${why}.`,
      died
        ? 'The next call recovers the variables from before. Another restore leaves out the variable that caused it.'
        : 'Call inspect to see the variables, or try again.',
    ),

  unknownEnv: (name: string, where: string, known: readonly string[]) =>
    problem(
      'unknown_env',
      `There is no env ${quoted(name)}: ${where}.`,
      `Envs: ${some(byLikeness(name, known), 30)}. A path to an env's folder or its Python works too.`,
    ),
  brokenEnv: (name: string, fault: string) =>
    problem(
      'env_broken',
      `The env ${quoted(name)} is broken: ${fault}`,
      'Repair or recreate it, or use another env.',
    ),
  noPython: (install: string, consequence: string) =>
    problem(
      'python_not_found',
      `No Python 3.9 or later was found, and ${consequence}.`,
      `Ask the user to install Python (${install}), then try again; or pass env with the path of an interpreter.`,
    ),
  noSuchPython: (wanted: string, found: readonly string[]) =>
    problem(
      'python_not_found',
      `There is no Python ${quoted(wanted)} here${found.length ? `, only ${some(found)}` : ''}.`,
      'Choose another, or ask the user to install uv, which can fetch any version.',
    ),
  badEnvName: (name: string) =>
    problem(
      'invalid_arguments',
      `${quoted(name)} cannot be an env's name.`,
      'Use up to 64 letters, digits, ".", "_" or "-", starting with a letter or digit.',
    ),
  envExists: (name: string, folder: string) =>
    problem(
      'env_exists',
      `${folder} exists already, and was left as it is.`,
      `Use env ${quoted(name)} as it is, add to it with install_packages, or choose another name.`,
    ),
  badPackage: (name: string) =>
    problem(
      'invalid_arguments',
      `${quoted(name)} is not a package. Nothing was installed.`,
      'Give one package per item, such as "polars>=1.0", and no installer options.',
    ),
  cannotInstall: (env: string, why: string, hint: string) =>
    problem('install_refused', `The env ${quoted(env)} ${why}. Nothing was installed.`, hint),
  pythonOnly: (feature: string, language: string, hint: string) =>
    problem(
      'python_only',
      `${feature} works only with Python, and this is ${language}. Nothing was done.`,
      hint,
    ),
  badRemote: (source: string, fault: string) =>
    problem(
      'invalid_option',
      `${source} ${fault}.`,
      'A remote has "url", and may have "kernelspec" and either "token-env" (a variable\'s name) or "token-file".',
    ),
  noToken: (remote: string, source: string) =>
    problem(
      'remote_token_missing',
      `No usable token for the remote ${quoted(remote)} is in ${source}.`,
      "Ask the user to put the server's token there.",
    ),
  remoteRefused: (remote: string, said: string) =>
    problem(
      'remote_refused',
      `The remote ${quoted(remote)} refused access (${said}).`,
      'Ask the user to check the token and the URL in config.json.',
    ),
  remoteDown: (remote: string, url: string, cause: string) =>
    problem(
      'remote_unavailable',
      `The remote ${quoted(remote)} at ${url} cannot be reached (${cause}).`,
      'Ask the user to start the server (on JupyterHub, their own) or its tunnel, then try again.',
    ),
  remoteFailed: (remote: string, said: string) =>
    problem(
      'remote_error',
      `The remote ${quoted(remote)} failed (${said}).`,
      "Try again, or ask the user to look at that server's log.",
    ),
  noVenvModule: (python: string, output: string) =>
    problem(
      'env_setup_failed',
      `${python} could not create a venv:\n${output}`,
      'Ask the user to install uv, or on Debian and Ubuntu the python3-venv package, then execute again.',
    ),
  noNetwork: (output: string) =>
    problem(
      'network_unavailable',
      `The package index could not be reached:\n${output}`,
      'Check the connection or proxy (HTTPS_PROXY, PIP_INDEX_URL, UV_DEFAULT_INDEX), then try again; or pass an env that already has what is needed.',
    ),
  setupFailed: (output: string) =>
    problem(
      'env_setup_failed',
      `The installer failed:\n${output}`,
      'Fix the cause above and try again, or pass another env.',
    ),
  startFailed: (env: string, how: string, stderr: string) =>
    problem(
      'kernel_start_failed',
      `The kernel of env ${quoted(env)} ${how}. No code ran.${stderr && `\n${stderr}`}`,
      'Repair that env, or use another in a new session.',
    ),

  exception: (name: string, value: string, traceback: string, hint?: string): Problem => ({
    ...problem(
      'exception',
      value ? `${name}: ${value}` : name,
      hint ?? `Fix the code and execute again. ${KEPT}`,
    ),
    name,
    traceback,
  }),
  timeout: (seconds: number, ranOn: boolean) =>
    problem(
      'timeout',
      `The cell was interrupted at its timeout_s of ${seconds}${ranOn ? RAN_ON : ''}. ${KEPT}`,
      ranOn
        ? 'Check what it did before running any of it again.'
        : 'Execute it again with a larger timeout_s, or with none and then call wait.',
    ),
  interrupted: (ranOn: boolean) =>
    problem(
      'interrupted',
      `The cell was interrupted${ranOn ? RAN_ON : ''}. ${KEPT}`,
      'Execute the next cell when ready.',
    ),
  endedBy: (action: 'reset' | 'shutdown' | 'stop') =>
    problem(
      'interrupted',
      `The cell was stopped by ${action === 'stop' ? 'kernelmux stop' : `a ${action} of the session`}. Its variables are gone.`,
      'Execute again what you need.',
    ),
  overMemory: (bytes: number, limit: number) =>
    problem(
      'memory_limit',
      `The cell was interrupted at ${size(bytes)} of memory; the limit is ${size(limit)} (--${flagOf('maxMemoryBytes')}). ${KEPT}`,
      'Delete what it left that is not needed, and work in smaller pieces.',
    ),
  stale: (cells: string, hasKey: boolean) =>
    problem(
      'stale_variables',
      `The cell did not run: the variables were recovered from a checkpoint, and lack the changes of ${cells}.`,
      `Execute again what you need of those (read_history has them), then this cell${hasKey ? ' with a new idempotency_key' : ''}. The next cell runs.`,
    ),
  outcomeMissed: () =>
    problem(
      'outcome_missed',
      `The kernel is past the cell, but contact was broken, so whether and how it ended was missed. ${KEPT}`,
      'Look at what it should have made before running it again.',
    ),
  skipped: (why: string, hasKey = false) =>
    problem(
      'skipped',
      `The cell did not run, because ${why}.`,
      `Execute it again if it is still wanted${hasKey ? ', with a new idempotency_key' : ''}.`,
    ),
  died: (how: string, lost: string, advice: string, traceback?: string): Problem => ({
    ...problem('kernel_died', `The kernel ${how}. ${lost}`, advice),
    traceback,
  }),
};

/** The next step for a cell that has not ended. */
export const hints = {
  running: 'It goes on. Call wait for more output, or interrupt to stop it.',
  starting: (step: string) => `The cell starts when its kernel is ready (${step}). Call wait.`,
  deaf: `It has ignored an interrupt for ${INTERRUPT_GRACE_S} s. Call reset to end it, which loses the changes since the last checkpoint, or wait.`,
  queued: (ahead: number, before: number, prompting: boolean) =>
    `It waits behind cell ${ahead}${before > 1 ? ` and ${count(before - 1, 'other')}` : ''}` +
    (prompting
      ? ', which needs input. Answer it with wait and input, or call interrupt.'
      : '. Call wait, or interrupt to stop them all.'),
  prompt: 'Call wait with input to answer ("\\n" for an empty line), or interrupt.',
  restored: 'Another bare restore undoes this one; to go further back, pass a cell number as checkpoint.',
  goesOn: 'Cells wait for it, and a later reply says how it ended.',
  nothingNew: 'Nothing is running and there is no new output. Pass cell to read a result again.',
};
