/**
 * The env that kernelmux builds for a user who has none.
 *
 * A venv cannot be moved, so each attempt builds in a folder of its own and marks it ready last.
 * That needs no lock: a killed attempt is never used, and of two that finish, one is discarded.
 */
import fs from 'node:fs';
import path from 'node:path';
import type { Caller } from '../core/caller.js';
import { fail, problems } from '../core/errors.js';
import { discard, isFile, makePrivateFolder, namesIn } from '../core/files.js';
import { isAlive } from '../core/process.js';
import { runCommand, type CommandResult } from './command.js';
import { howToGetPython, interpretersIn, neutralVariables } from './layout.js';
import { findProgram, findPythons } from './tools.js';

export type Report = (step: string) => void;

const PACKAGES = ['ipykernel', 'numpy', 'pandas', 'matplotlib'];
const READY = '.ready';
const STEP_TIMEOUT_MS = 30 * 60_000;
const OFFLINE =
  /connection (error|refused|reset|aborted|broken|closed)|NewConnectionError|ProxyError|dns error|name resolution|timed out|failed to (fetch|download)|error sending request|network/i;

const builds = new Map<string, { done: Promise<string>; listeners: Set<Report> }>();

function readyPython(caller: Caller, root: string): string | undefined {
  return namesIn(root)
    .filter((name) => name.startsWith('managed-') && isFile(path.join(root, name, READY)))
    .flatMap((name) => interpretersIn(caller.machine, path.join(root, name)))
    .find(isFile);
}

/** The managed env's interpreter. Callers in one process share one build. */
export async function managedPython(caller: Caller, report: Report): Promise<string> {
  const root = path.join(caller.options.home, 'envs');
  const ready = readyPython(caller, root);
  if (ready) return ready;

  let shared = builds.get(root);
  if (!shared) {
    const listeners = new Set<Report>([report]);
    const done = build(caller, root, (step) => {
      for (const listener of listeners) listener(`building the managed env, once: ${step}`);
    }).finally(() => builds.delete(root));
    builds.set(root, (shared = { done, listeners }));
  }
  shared.listeners.add(report);
  return shared.done;
}

async function build(caller: Caller, root: string, report: Report): Promise<string> {
  for (const name of namesIn(makePrivateFolder(root))) {
    const builder = Number(/^managed-(\d+)-/.exec(name)?.[1]);
    if (builder && !isAlive(builder) && !isFile(path.join(root, name, READY))) discard(path.join(root, name));
  }
  const folder = fs.mkdtempSync(path.join(root, `managed-${process.pid}-`));
  try {
    const python = await install(caller, folder, report);
    const other = readyPython(caller, root);
    if (other) discard(folder);
    else fs.writeFileSync(path.join(folder, READY), '');
    return other ?? python;
  } catch (error) {
    discard(folder);
    throw error;
  }
}

async function install(caller: Caller, folder: string, report: Report): Promise<string> {
  const [python = ''] = interpretersIn(caller.machine, folder);
  const variables = {
    ...neutralVariables(caller.machine),
    PYTHONPATH: undefined,
    MPLBACKEND: 'agg',
    PIP_USER: '0',
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
  };
  const run = (...command: string[]): Promise<CommandResult> =>
    runCommand(command, { variables, cwd: path.dirname(folder), timeoutMs: STEP_TIMEOUT_MS, onLine: report });
  const check = ({ ok, output }: CommandResult): void => {
    if (!ok) fail(OFFLINE.test(output) ? problems.noNetwork(output) : problems.setupFailed(output));
  };

  report(`installing ${PACKAGES.join(', ')}`);
  const uv = findProgram(caller, 'uv');
  if (uv) {
    const base = (await findPythons(caller).next()).value as string | undefined;
    check(await run(uv, 'venv', '--no-project', ...(base ? ['--python', base] : []), folder));
    // pip is for `%pip` and `!pip`.
    check(await run(uv, 'pip', 'install', '--python', python, 'pip', ...PACKAGES));
  } else {
    await makeVenv(caller, (base) => run(base, '-m', 'venv', '--clear', folder));
    check(
      await run(
        python,
        '-m',
        'pip',
        'install',
        '--no-input',
        '--retries',
        '2',
        '--progress-bar',
        'off',
        ...PACKAGES,
      ),
    );
  }
  report('checking that the packages load');
  // This also compiles them and builds matplotlib's font cache, which would hold up the first cell.
  check(await run(python, '-c', 'import ipykernel.kernelapp, pandas, matplotlib.pyplot'));
  return python;
}

async function makeVenv(caller: Caller, attempt: (base: string) => Promise<CommandResult>): Promise<void> {
  let problem;
  for await (const base of findPythons(caller)) {
    const { ok, output } = await attempt(base);
    if (ok) return;
    problem ??= problems.noVenvModule(base, output);
  }
  fail(problem ?? problems.noPython(howToGetPython(caller.machine)));
}
