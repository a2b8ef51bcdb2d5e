/** Starts a keeper and its kernel, and waits until the kernel listens. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import type { Caller } from '../../../config/caller.js';
import { fail, problems } from '../../../replies/errors/index.js';
import { bytesOf, discard, isDirectory, makePrivateFolder, realPath } from '../../../util/files.js';
import type { Variables } from '../../../config/platform.js';
import { socketFolder } from '../../../store/sockets.js';
import { within } from '../../../util/time.js';
import { overlaysFolder } from '../../../envs/overlay.js';
import type { ReadyEnv } from '../../../envs/prepare.js';
import { plain } from '../../../outputs/screen.js';
import { tailOf } from '../../../outputs/text.js';
import { kernelsFolder } from '../../../store/layout.js';
import type { Header } from '../../../store/records.js';
import type { Endpoint } from '../../transports/zeromq.js';
import { freePorts } from './ports.js';
import {
  abandon,
  converse,
  LAUNCHER_ARGUMENTS,
  launcherVariables,
  spawnLauncher,
  type Launcher,
} from './process.js';
import type { Imports } from './preloading.js';
import { checkSandboxStarted, type Command } from '../../../sandbox/index.js';
import { cageOf, confineKernel, innerSockets, kernelPid, linkSockets, PORTS } from '../sandboxed.js';
import type { Template } from './fork-server.js';

export interface Source {
  preload?: string[];
  template?: Template;
}

export interface LaunchRequest extends Source {
  header: Header;
  caller: Caller;
  env: ReadyEnv;
  signal: AbortSignal;
}

/** All that it takes to reach a kernel. */
export interface Address extends Endpoint {
  keeper: string | number;
  pid: number;
  python?: string;
  startedAt: number;
  interruptByMessage?: boolean;
  /** The version of protocol.ts that it speaks; 1 if absent. */
  protocol?: number;
}

export interface Launched {
  address: Address;
  launcher: Launcher;
  imports?: Imports;
}

export const LAUNCHER_FILE = 'launcher';
export const MARKER = 'KERNELMUX_KERNEL_ID';
export const STDERR_FILE = 'start.log';
const STDERR_CHARS = 2000;

export function kernelFolder(home: string, id: string): string {
  return path.join(kernelsFolder(home), id);
}

/** The end of what it wrote outside the Jupyter protocol. */
export function printedIn(folder: string): string {
  return tailOf(plain(bytesOf(path.join(folder, STDERR_FILE)).toString()).trim(), STDERR_CHARS);
}

/** The folder of a process that a keeper is about to watch over. */
export function newKernelFolder(home: string): { id: string; folder: string } {
  const id = randomBytes(6).toString('hex');
  const folder = makePrivateFolder(kernelFolder(realPath(home), id));
  fs.writeFileSync(path.join(folder, LAUNCHER_FILE), String(process.pid));
  return { id, folder };
}

/** `needs` names the kind of interpreter, when its env has no ipykernel and there is no copy for it yet. */
export async function launch(request: LaunchRequest): Promise<Launched | { needs: string }> {
  const { header, caller, env, preload, template, signal } = request;
  const { home, startTimeoutS: timeoutS } = caller.options;
  const { cwd } = header;
  if (!isDirectory(cwd)) fail(problems.badFolder(cwd));
  const { id, folder } = newKernelFolder(home);
  const sockets = process.platform === 'win32' ? null : path.join(socketFolder(home), id);
  const key = randomBytes(32).toString('hex');
  const own = { [MARKER]: id, PWD: cwd };
  const base = {
    id,
    folder,
    key,
    sockets,
    idle_s: header.idleS,
    overlays: overlaysFolder(realPath(home)),
    preload,
  };
  const { spec, facts } = await childOf(request, base, { ...env.variables, ...own }).catch(
    (error: unknown) => {
      discard(folder);
      throw error;
    },
  );

  const place = { cwd: header.sandbox ? folder : cwd, log: path.join(folder, STDERR_FILE), variables: own };
  const forkable = template && (await within(timeoutS * 1000, template.ready, signal)) && !template.ended;
  const launcher = (forkable && (await template.fork(place))) || spawnLauncher(env.keeper ?? env, place);
  let over = false;
  const listening = async (): Promise<string> => {
    const how = await converse(launcher, { ...base, ...spec }, facts, () => facts.keeper && facts.ports);
    if (how !== 'ready' || !header.sandbox || sockets === null) return how;
    void launcher.ended.then(() => (over = true));
    if (!(await linkSockets(sockets, () => over))) return 'ended while starting';
    facts.pid = kernelPid(Number(facts.pid));
    return how;
  };
  const how = await within(timeoutS * 1000, listening(), signal);
  over = true;
  if (how === 'ready') {
    const { stamps, preloaded, ...found } = facts as unknown as Imports &
      Pick<Address, 'keeper' | 'pid' | 'ports'>;
    const address = {
      id,
      key,
      sockets,
      python: env.command ? undefined : env.python,
      startedAt: Date.now(),
      ...found,
    };
    return { launcher, address, imports: env.keeper ? undefined : { stamps, preloaded } };
  }
  await abandon(launcher, facts.pid !== undefined);
  const printed = printedIn(folder);
  discard(folder);
  // A confined kernel has only its log to say it in.
  const needs = facts.needs ?? /^kernelmux \{"needs": "([\w.-]+)"\}$/m.exec(printed)?.[1];
  if (typeof needs === 'string') return { needs };
  if (header.sandbox) checkSandboxStarted(printed);
  fail(problems.startFailed(env.name, how ?? `did not start within ${timeoutS} s`, printed));
}

/** What the keeper is to run, if that is not a fork of itself, and what is known of it beforehand. */
async function childOf(
  { header, caller, env }: LaunchRequest,
  base: { folder: string; key: string; sockets: string | null },
  variables: Variables,
): Promise<{ spec: object; facts: Record<string, unknown> }> {
  const { folder, key, sockets } = base;
  const cage = cageOf(caller.options.home, header, env);
  const inner = cage && sockets !== null ? innerSockets(sockets) : undefined;
  const run = (command: Omit<Command, 'cwd'>, connectionFile?: string): object =>
    cage
      ? confineKernel(caller, cage, { ...command, cwd: header.cwd }, folder, sockets ?? '', connectionFile)
      : { command: command.argv, variables: command.envVars };
  if (!env.command) {
    if (!cage) return { spec: {}, facts: {} };
    const command = {
      argv: [env.python, ...LAUNCHER_ARGUMENTS, '--kernel'],
      envVars: launcherVariables(variables),
    };
    return {
      spec: { ...run(command), inner: { ...base, sockets: inner, ports: PORTS } },
      facts: { ports: PORTS },
    };
  }

  // Other kernels get TCP, since not all of them can do IPC. The sandbox has no other way in.
  const ports = cage ? PORTS : await freePorts();
  const file = path.join(folder, 'connection.json');
  const named = Object.fromEntries(Object.entries(ports).map(([name, port]) => [`${name}_port`, port]));
  const connection = {
    ...named,
    ip: inner ?? '127.0.0.1',
    transport: inner ? 'ipc' : 'tcp',
    key,
    signature_scheme: 'hmac-sha256',
    kernel_name: '',
  };
  fs.writeFileSync(file, JSON.stringify(connection), { mode: 0o600 });
  const argv = env.command.argv.map((word) => word.replaceAll('{connection_file}', () => file));
  return {
    spec: run({ argv, envVars: variables }, file),
    facts: {
      ports,
      sockets: cage ? sockets : null,
      foreign: true,
      interruptByMessage: env.command.interruptByMessage,
    },
  };
}
