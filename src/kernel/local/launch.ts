/** Starts a keeper and its kernel, and waits until the kernel listens. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { fail, problems } from '../../core/errors.js';
import { bytesOf, discard, isDirectory, makePrivateFolder } from '../../core/files.js';
import type { Variables } from '../../core/platform.js';
import { socketFolder } from '../../core/sockets.js';
import { within } from '../../core/time.js';
import { overlaysFolder } from '../../envs/overlay.js';
import type { ReadyEnv } from '../../envs/prepare.js';
import { plain } from '../../outputs/screen.js';
import { tailOf } from '../../outputs/text.js';
import { kernelsFolder } from '../../store/layout.js';
import type { Endpoint } from './channels.js';
import { freePorts } from './ports.js';
import { abandon, converse, spawnLauncher, type Launcher } from './process.js';
import type { Imports } from './sameness.js';
import type { Template } from './template.js';

export interface Source {
  preload?: string[];
  template?: Template;
}

export interface LaunchRequest extends Source {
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
  launcher: Launcher;
  imports?: Imports;
}

export const LAUNCHER_FILE = 'launcher';
export const MARKER = 'KERNELMUX_KERNEL_ID';
const STDERR_FILE = 'start.log';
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
  const { home, env, cwd, preload, template } = request;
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
    preload,
    ...foreign?.spec,
  };

  const place = { cwd, log: path.join(folder, STDERR_FILE), variables: own };
  const forkable =
    template && (await within(request.timeoutS * 1000, template.ready, request.signal)) && !template.ended;
  const launcher = (forkable && (await template.fork(place))) || spawnLauncher(env, place);

  const facts: Record<string, unknown> = { ...foreign?.facts };
  const how = await within(
    request.timeoutS * 1000,
    converse(launcher, spec, facts, () => facts.keeper && facts.ports),
    request.signal,
  );
  if (how === 'ready') {
    const { stamps, preloaded, ...found } = facts as unknown as Imports &
      Pick<Address, 'keeper' | 'pid' | 'ports'>;
    const address = {
      id,
      key,
      sockets,
      python: foreign ? undefined : env.python,
      startedAt: Date.now(),
      ...found,
    };
    return { launcher, address, imports: foreign ? undefined : { stamps, preloaded } };
  }
  await abandon(launcher, facts.pid !== undefined);
  const printed = printedIn(folder);
  discard(folder);
  if (typeof facts.needs === 'string') return { needs: facts.needs };
  fail(problems.startFailed(env.name, how ?? `did not start within ${request.timeoutS} s`, printed));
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
