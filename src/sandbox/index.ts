/** Turns a command into the part of a shim's spec that runs it confined. The shim stays outside. */
import path from 'node:path';
import type { Caller } from '../config/caller.js';
import { confinedCaller, type Confinement } from '../config/confinement.js';
import { fail, problems } from '../replies/errors/index.js';
import { makePrivateFolder } from '../util/files.js';
import type { Variables } from '../config/platform.js';
import { requireSandbox } from '../envs/tools.js';
import type { Readable } from '../envs/trust.js';
import { guardedPlaces, hiddenPlaces } from './bounds.js';
import { bubblewrapOptions, linuxSystem, withProcessLimit, type Argument } from './bubblewrap.js';
import { macSystem, seatbeltOptions } from './seatbelt.js';
import { planMounts } from './mounts.js';

export interface SandboxSpec {
  sandbox: Confinement;
  /** Beyond the confinement's own root. */
  writable: string[];
  readable: Readable[];
}

export interface Command {
  argv: string[];
  envVars: Variables;
  cwd: string;
}

/** The fields are named as in kernels/kernelmux_kernel/spec.py. */
export interface ConfinedCommand {
  command: string[];
  variables: Variables;
  cwd?: string;
  options?: Argument[];
  caps: { memory_bytes: number; processes: number };
}

/** Throws if what a process printed shows that the sandbox itself failed. */
export function checkSandboxStarted(printed: string): void {
  const [line] = /^(bwrap|sandbox-exec): (?!execvp).*/m.exec(printed) ?? [];
  if (line !== undefined)
    fail(
      problems.noSandbox(
        line.replace(/\.$/, ''),
        'On Linux it needs bubblewrap 0.10 or a patched 0.8, and user namespaces. Ask the user to check both.',
      ),
    );
}

/** `folder` is the shim's own, and `sockets` where the command may listen. */
export function confine(
  requester: Caller,
  { sandbox, writable, readable }: SandboxSpec,
  { argv, envVars, cwd }: Command,
  folder: string,
  sockets?: string,
): ConfinedCommand {
  const caller = confinedCaller(requester);
  const program = requireSandbox(caller);
  const mac = caller.machine.platform === 'darwin';
  // macOS has no private /tmp to give.
  const temporary = mac ? makePrivateFolder(path.join(folder, 'tmp')) : undefined;
  const mounts = planMounts({
    writable: [sandbox.root, ...writable, temporary, sockets].filter((each) => each !== undefined),
    readable: [...(mac ? macSystem() : linuxSystem(sandbox.network, folder)), ...readable],
    guarded: guardedPlaces(caller),
    exposed: requester.options.sandbox ? [requester.options.workspace] : [],
    hidden: hiddenPlaces(caller),
  });
  const caps = { memory_bytes: sandbox.memoryBytes, processes: sandbox.processes };
  if (mac) {
    const command = [program, ...seatbeltOptions(mounts, sandbox.network, sockets), '--', ...argv];
    return { command, variables: { HOME: temporary, TMPDIR: temporary, ...envVars }, cwd, caps };
  }
  const options = bubblewrapOptions(mounts, sandbox, cwd, envVars);
  return { command: [program, '--', ...withProcessLimit(argv, sandbox)], variables: {}, options, caps };
}
