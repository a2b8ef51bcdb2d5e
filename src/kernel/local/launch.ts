/** Starts a keeper and its kernel, and waits until the kernel listens. */
import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { fail, problems } from '../../core/errors.js';
import { bytesOf, discard, isDirectory, makePrivateFolder } from '../../core/files.js';
import { packageFile } from '../../core/installation.js';
import { onLines } from '../../core/lines.js';
import type { Variables } from '../../core/platform.js';
import { killGroup } from '../../core/process.js';
import { socketFolder } from '../../core/sockets.js';
import { deferred, within } from '../../core/time.js';
import { parseJson, recordOf } from '../../core/values.js';
import { overlaysFolder } from '../../envs/overlay.js';
import type { ReadyEnv } from '../../envs/prepare.js';
import { plain } from '../../outputs/screen.js';
import { tailOf } from '../../outputs/text.js';
import { kernelsFolder } from '../../store/layout.js';
import type { Endpoint } from './channels.js';
import { freePorts } from './ports.js';

export interface LaunchRequest {
  home: string;
  env: ReadyEnv;
  cwd: string;
  idleS: number;
  timeoutS: number;
  signal: AbortSignal;
}

/** All that it takes to reach a kernel. */
export interface Address extends Endpoint {
  keeper: string | number;
  pid: number;
  python?: string;
  startedAt: number;
  interruptByMessage?: boolean;
}

export interface Launched {
  address: Address;
  /** The keeper. Until the kernel is released, closing its stdin ends both. */
  child: ChildProcess;
}

export const LAUNCHER_FILE = 'launcher';
export const MARKER = 'KERNELMUX_KERNEL_ID';
const STDERR_FILE = 'start.log';
const PREFIX = 'kernelmux ';
const STDERR_CHARS = 2000;

export function kernelFolder(home: string, id: string): string {
  return path.join(kernelsFolder(home), id);
}

/** The end of what it wrote outside the Jupyter protocol. */
export function printedIn(folder: string): string {
  return tailOf(plain(bytesOf(path.join(folder, STDERR_FILE)).toString()).trim(), STDERR_CHARS);
}

/** `needs` names the kind of interpreter, when its env has no ipykernel and there is no copy for it yet. */
export async function launch(request: LaunchRequest): Promise<Launched | { needs: string }> {
  const { home, env, cwd } = request;
  if (!isDirectory(cwd)) fail(problems.badFolder(cwd));
  const id = randomBytes(6).toString('hex');
  const folder = makePrivateFolder(kernelFolder(home, id));
  fs.writeFileSync(path.join(folder, LAUNCHER_FILE), String(process.pid));
  const sockets = process.platform === 'win32' ? null : path.join(socketFolder(home), id);
  const key = randomBytes(32).toString('hex');
  const own = { [MARKER]: id, PWD: cwd };
  const foreign = env.command && (await foreignKernel(env.command, folder, key, own));
  const spec = {
    id,
    folder,
    key,
    sockets,
    idle_s: request.idleS,
    overlays: overlaysFolder(home),
    ...foreign?.spec,
  };

  const stderr = fs.openSync(path.join(folder, STDERR_FILE), 'a', 0o600);
  // -B keeps the interpreter's own start from writing into the env.
  const child = spawn(env.python, ['-u', '-B', packageFile('kernels', 'launch.py')], {
    cwd,
    // Plotly's default in a kernel sends megabytes of script with the first figure.
    env: {
      PLOTLY_RENDERER: 'plotly_mimetype',
      ...env.variables,
      ...own,
      PYTHONUNBUFFERED: '1',
      MPLBACKEND: undefined,
    },
    stdio: ['pipe', 'pipe', stderr],
    detached: true,
    windowsHide: true,
  });
  fs.closeSync(stderr);
  child.stdin?.on('error', () => undefined).write(`${JSON.stringify(spec)}\n`);

  const facts: Record<string, unknown> = { ...foreign?.facts };
  const how = await within(request.timeoutS * 1000, announced(child, facts), request.signal);
  child.stdout?.destroy();
  if (how === 'ready') {
    const python = foreign ? undefined : env.python;
    return {
      child,
      address: {
        id,
        key,
        sockets,
        python,
        startedAt: Date.now(),
        ...(facts as Pick<Address, 'keeper' | 'pid' | 'ports'>),
      },
    };
  }
  await abandon(child, facts.pid !== undefined);
  const printed = printedIn(folder);
  discard(folder);
  if (typeof facts.needs === 'string') return { needs: facts.needs };
  fail(problems.startFailed(env.name, how ?? `did not start within ${request.timeoutS} s`, printed));
}

/** Gathers what the launcher says into `facts`. Resolves with `ready`, or with how it failed. */
function announced(child: ChildProcess, facts: Record<string, unknown>): Promise<string> {
  const outcome = deferred<string>();
  child.on('error', (error) => outcome.resolve(`could not be run (${error.message})`));
  child.on('exit', (code, signal) => {
    // The last lines on stdout may still be on their way.
    setTimeout(
      () => outcome.resolve(`ended while starting${facts.pid ? '' : ` (${signal ?? `exit code ${code}`})`}`),
      20,
    );
  });
  if (child.stdout) {
    onLines(child.stdout, (line) => {
      if (line.startsWith(PREFIX)) Object.assign(facts, recordOf(parseJson(line.slice(PREFIX.length))));
      if (facts.keeper && facts.ports) outcome.resolve('ready');
    });
  }
  return outcome.promise;
}

/** Other kernels get TCP, since not all of them can do IPC. */
async function foreignKernel(
  command: NonNullable<ReadyEnv['command']>,
  folder: string,
  key: string,
  own: Variables,
): Promise<{ spec: object; facts: Partial<Address> }> {
  const ports = await freePorts();
  const file = path.join(folder, 'connection.json');
  const named = Object.fromEntries(Object.entries(ports).map(([name, port]) => [`${name}_port`, port]));
  fs.writeFileSync(
    file,
    JSON.stringify({
      ...named,
      ip: '127.0.0.1',
      transport: 'tcp',
      key,
      signature_scheme: 'hmac-sha256',
      kernel_name: '',
    }),
    { mode: 0o600 },
  );
  return {
    spec: {
      command: command.argv.map((word) => word.replaceAll('{connection_file}', () => file)),
      variables: { ...command.variables, ...own },
    },
    facts: { ports, sockets: null, foreign: true, interruptByMessage: command.interruptByMessage },
  };
}

/** Ends a launch that will not be used. A keeper that is up takes the descendants along. */
export async function abandon(child: ChildProcess, keeperIsUp: boolean): Promise<void> {
  child.stdin?.destroy();
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  const exited = new Promise<true>((resolve) => child.once('exit', () => resolve(true)));
  if (keeperIsUp && (await within(3000, exited))) return;
  killGroup(child.pid);
  await within(1000, exited);
}
