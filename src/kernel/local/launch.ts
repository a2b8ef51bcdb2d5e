/** Starts a keeper and its kernel, and waits until the kernel listens. */
import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { fail, problems, type Problem } from '../../core/errors.js';
import { bytesOf, discard, isDirectory, makePrivateFolder } from '../../core/files.js';
import { onLines } from '../../core/lines.js';
import { packageFile } from '../../core/installation.js';
import { shellWord } from '../../core/platform.js';
import { killGroup } from '../../core/process.js';
import { socketFolder } from '../../core/sockets.js';
import { deferred, within } from '../../core/time.js';
import { parseJson, recordOf } from '../../core/values.js';
import type { ReadyEnv } from '../../envs/prepare.js';
import { plain } from '../../outputs/screen.js';
import { tailOf } from '../../outputs/text.js';
import { kernelsFolder } from '../../store/layout.js';
import type { KernelInfo } from '../types.js';
import type { Endpoint } from './channels.js';

export interface LaunchRequest {
  home: string;
  env: ReadyEnv;
  cwd: string;
  idleS: number;
  timeoutS: number;
  signal: AbortSignal;
}

/** All that it takes to reach a kernel. */
export interface Address extends Endpoint, KernelInfo {
  keeper: string | number;
}

export interface Launched {
  address: Address;
  /** The keeper. Until the kernel is released, closing its stdin ends both. */
  child: ChildProcess;
}

export const LAUNCHER_FILE = 'launcher';
const PREFIX = 'kernelmux ';
const STDERR_CHARS = 2000;

export function kernelFolder(home: string, id: string): string {
  return path.join(kernelsFolder(home), id);
}

export async function launch(request: LaunchRequest): Promise<Launched> {
  const { home, env, cwd } = request;
  if (!isDirectory(cwd)) fail(problems.badFolder(cwd));
  const id = randomBytes(6).toString('hex');
  const folder = makePrivateFolder(kernelFolder(home, id));
  const sockets = process.platform === 'win32' ? null : path.join(socketFolder(home), id);
  const key = randomBytes(32).toString('hex');
  const stderrFile = path.join(folder, 'start.log');

  fs.writeFileSync(path.join(folder, LAUNCHER_FILE), String(process.pid));
  const stderr = fs.openSync(stderrFile, 'a', 0o600);
  const child = spawn(env.python, ['-u', packageFile('kernels', 'launch.py')], {
    cwd,
    // Plotly's default in a kernel sends megabytes of script with the first figure.
    env: {
      PLOTLY_RENDERER: 'plotly_mimetype',
      ...env.variables,
      PYTHONUNBUFFERED: '1',
      KERNELMUX_KERNEL_ID: id,
      PWD: cwd,
      MPLBACKEND: undefined,
    },
    stdio: ['pipe', 'pipe', stderr],
    detached: true,
    windowsHide: true,
  });
  fs.closeSync(stderr);

  const facts: Record<string, unknown> = {};
  const outcome = deferred<string>();
  child.on('error', (error) => {
    outcome.resolve(`could not be run (${error.message})`);
  });
  child.on('exit', (code, signal) => {
    // The last lines on stdout may still be on their way.
    setTimeout(
      outcome.resolve,
      20,
      facts.pid ? 'ended while starting' : `ended while starting (${signal ?? `exit code ${code}`})`,
    );
  });
  child.stdin?.on('error', () => undefined);
  child.stdin?.write(`${JSON.stringify({ id, folder, key, sockets, idle_s: request.idleS })}\n`);
  if (child.stdout) {
    onLines(child.stdout, (line) => {
      if (line.startsWith(PREFIX)) Object.assign(facts, recordOf(parseJson(line.slice(PREFIX.length))));
      if (facts.keeper && facts.ports) outcome.resolve('ready');
    });
  }

  const how = await within(request.timeoutS * 1000, outcome.promise, request.signal);
  child.stdout?.destroy();
  if (how === 'ready') {
    const announced = facts as Pick<Address, 'keeper' | 'pid' | 'ports' | 'version'>;
    return { child, address: { ...announced, id, key, sockets, python: env.python, startedAt: Date.now() } };
  }
  await abandon(child, facts.pid !== undefined);
  const printed = tailOf(plain(bytesOf(stderrFile).toString()).trim(), STDERR_CHARS);
  discard(folder);
  fail(
    facts.missing
      ? noIpykernel(env, facts.pip === true)
      : problems.startFailed(env.name, how ?? `did not start within ${request.timeoutS} s`, printed),
  );
}

/** Ends a launch that will not be used. A keeper that is up takes the descendants along. */
export async function abandon(child: ChildProcess, keeperIsUp: boolean): Promise<void> {
  child.stdin?.destroy();
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  const exited = new Promise<true>((resolve) =>
    child.once('exit', () => {
      resolve(true);
    }),
  );
  if (keeperIsUp && (await within(3000, exited))) return;
  killGroup(child.pid);
  await within(1000, exited);
}

function noIpykernel(env: ReadyEnv, hasPip: boolean): Problem {
  const python = shellWord(process, env.python);
  return problems.noIpykernel(
    env.name,
    hasPip ? `${python} -m pip install ipykernel` : `uv pip install --python ${python} ipykernel`,
  );
}
