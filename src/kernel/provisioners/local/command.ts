/** Runs a program under a shim, so that it ends with its descendants, and with this process. */
import path from 'node:path';
import type { Caller } from '../../../config/caller.js';
import { discard } from '../../../util/files.js';
import { deferred, within } from '../../../util/time.js';
import type { Interpreter } from '../../../envs/prepare.js';
import type { RawOutput } from '../../../outputs/types.js';
import type { Exit } from '../../types.js';
import { exitOf } from './shim.js';
import { newKernelFolder, printedIn, STDERR_FILE } from './folder.js';
import { endOrphans, MARKER } from './orphans.js';
import { endLauncher, onFacts, spawnLauncher, writeSpec } from './launcher.js';
import { commandSpec } from './spec.js';
import { confine, type SandboxSpec, type Command } from '../../../sandbox/index.js';

export interface CommandRequest extends Command {
  caller: Caller;
  shim: Interpreter;
  sandboxSpec?: SandboxSpec;
  /** Ends it. */
  signal: AbortSignal;
  onOutput: (output: RawOutput) => void;
}

const STOP_MS = 10_000;

export async function runUnderShim({
  caller,
  shim,
  sandboxSpec,
  signal,
  onOutput,
  ...given
}: CommandRequest): Promise<Exit> {
  const { id, folder } = newKernelFolder(caller.options.home);
  const own = { [MARKER]: id };
  const command = { ...given, envVars: { ...given.envVars, ...own, PWD: given.cwd } };
  try {
    const child = sandboxSpec
      ? confine(caller, sandboxSpec, command, folder)
      : commandSpec(command.argv, command.envVars, command.cwd);
    const launcher = spawnLauncher(shim, {
      cwd: folder,
      log: path.join(folder, STDERR_FILE),
      envVars: own,
    });
    const ended = deferred<Exit | undefined>();
    let pid: number | undefined;
    onFacts(launcher, (facts) => {
      pid ??= facts.pid;
      if (facts.text) onOutput({ kind: 'stream', name: facts.stream ?? 'stdout', text: facts.text });
      if (facts.exit) ended.resolve(exitOf(facts.exit));
    });
    launcher.output.on('close', () => ended.resolve(undefined));
    writeSpec(launcher, { id, folder, key: '', sockets: null, idle_s: 0, relay: true, ...child });

    // The shim reads its spec before it starts to wait for this pipe to close.
    await within(2 ** 31 - 1, ended.promise, signal);
    launcher.input.end();
    const exit = await within(STOP_MS, ended.promise);
    await endLauncher(launcher, exit !== undefined);
    if (!exit && pid !== undefined) await endOrphans(id, pid);
    return exit ?? { printed: printedIn(folder) };
  } finally {
    discard(folder);
  }
}
