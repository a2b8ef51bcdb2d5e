/** The launcher's process, whether it was spawned or forked from a template. */
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { packageFile } from '../../../config/installation.js';
import { onLines } from '../../../util/lines.js';
import type { Variables } from '../../../config/platform.js';
import { killGroup } from '../../../util/process.js';
import { deferred, within } from '../../../util/time.js';
import { parseJson, recordOf } from '../../../util/values.js';
import type { Interpreter } from '../../../envs/prepare.js';

export interface Launcher {
  /** Until its kernel is released, closing this ends both. */
  input: Writable;
  output: Readable;
  /** Resolves with how it ended, in words. */
  ended: Promise<string>;
  kill(): void;
}

export interface Place {
  cwd: string;
  /** The file for its stderr. */
  log: string;
  variables?: Variables;
}

const PREFIX = 'kernelmux ';

// -B keeps the interpreter's own start from writing into the env.
export const LAUNCHER_ARGUMENTS = ['-u', '-B', packageFile('kernels', 'launch.py')];

export function launcherVariables(variables: Variables): Variables {
  // Plotly's default in a kernel sends megabytes of script with the first figure.
  return { PLOTLY_RENDERER: 'plotly_mimetype', ...variables, PYTHONUNBUFFERED: '1' };
}

/** Calls back with each thing that a launcher says. */
export function onFacts(launcher: Launcher, hear: (facts: Record<string, unknown>) => void): void {
  onLines(launcher.output, (line) => {
    if (line.startsWith(PREFIX)) hear(recordOf(parseJson(line.slice(PREFIX.length))));
  });
}

export function spawnLauncher(env: Interpreter, { cwd, log, variables }: Place, ...args: string[]): Launcher {
  const stderr = fs.openSync(log, 'a', 0o600);
  const child = spawn(env.python, [...LAUNCHER_ARGUMENTS, ...args], {
    cwd,
    env: launcherVariables({ ...env.variables, ...variables }),
    stdio: ['pipe', 'pipe', stderr],
    detached: true,
    windowsHide: true,
  });
  fs.closeSync(stderr);
  const ended = deferred<string>();
  child.on('error', (error) => ended.resolve(`could not be run (${error.message})`));
  // A keeper's own exit code says nothing of its kernel's.
  child.on('exit', (code, signal) =>
    ended.resolve(`ended while starting${code === 0 ? '' : ` (${signal ?? `exit code ${code}`})`}`),
  );
  const [input, output] = [child.stdin, child.stdout] as [Writable, Readable];
  input.on('error', () => undefined);
  const kill = (): void => {
    if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) killGroup(child.pid);
  };
  return { input, output, ended: ended.promise, kill };
}

/** Sends the spec, and gathers what the launcher says into `facts`. Resolves with `ready`, or with how it failed. */
export function converse(
  launcher: Launcher,
  spec: object,
  facts: Record<string, unknown>,
  isReady: () => unknown,
): Promise<string> {
  const outcome = deferred<string>();
  // The last lines may still be on their way when it ends.
  void launcher.ended.then((how) => setTimeout(() => outcome.resolve(how), 20));
  onFacts(launcher, (said) => {
    Object.assign(facts, said);
    if (isReady()) outcome.resolve('ready');
  });
  launcher.input.write(`${JSON.stringify(spec)}\n`);
  return outcome.promise;
}

/** Ends a launcher that is no longer wanted. A keeper that is up takes the descendants along. */
export async function abandon(launcher: Launcher, keeperIsUp: boolean): Promise<void> {
  launcher.input.end();
  if (!keeperIsUp || !(await within(3000, launcher.ended))) {
    launcher.kill();
    await within(1000, launcher.ended);
  }
  launcher.output.destroy();
}
