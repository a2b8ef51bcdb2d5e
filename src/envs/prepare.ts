/** Makes a local env ready to start a kernel in. */
import type { Caller } from '../core/caller.js';
import { fail, problems } from '../core/errors.js';
import { variable, variableName, type Variables } from '../core/platform.js';
import type { EnvRecord } from '../store/records.js';
import { activate } from './activate.js';
import type { Report } from './installers.js';
import { readKernelspec } from './kernelspecs.js';
import { howToGetPython, neutralVariables } from './layout.js';
import { MANAGED_PRELOAD, managedPython, readyManagedPython } from './managed.js';
import { firstPython } from './tools.js';

export interface ReadyEnv {
  name: string;
  /** Runs the keeper, and the kernel too unless there is a `command`. */
  python: string;
  variables: Variables;
  /** Modules that are worth importing ahead of need. */
  preload: string[];
  /** A kernel that is not ours, as its kernelspec starts it. */
  command?: { argv: string[]; variables: Variables; interruptByMessage: boolean };
}

export async function prepareEnv(env: EnvRecord, caller: Caller, report: Report): Promise<ReadyEnv> {
  const { name } = env;
  const program = env.program ?? env.python ?? (await managedPython(caller, report));
  const activated = { ...caller.machine, variables: await activate(caller.machine, env, program) };
  const spec = env.kernelspec === undefined ? undefined : readKernelspec(name, env.kernelspec);
  const variables = { ...activated.variables };
  for (const [key, value] of Object.entries(spec?.variables ?? {})) {
    const expanded = value.replace(
      /\$(?:\{(\w+)\}|(\w+))/g,
      (all, braced?: string, bare?: string) => variable(activated, braced ?? bare ?? '') ?? all,
    );
    variables[variableName(activated, key)] = expanded;
  }
  if (!spec || env.program === undefined)
    return { name, python: program, variables, preload: preloadOf(env, caller) };

  const python =
    readyManagedPython(caller) ??
    (await firstPython(caller)) ??
    fail(problems.noPython(howToGetPython(caller.machine), 'every local kernel needs one to watch over it'));
  const command = {
    argv: [program, ...spec.argv.slice(1)],
    variables,
    interruptByMessage: spec.interruptByMessage,
  };
  return { name, python, variables: neutralVariables(caller.machine), preload: [], command };
}

function preloadOf({ name, kind }: EnvRecord, { options }: Caller): string[] {
  const own = options.preload.filter((entry) => !entry.includes('=') || entry.startsWith(`${name}=`));
  return [
    ...(kind === 'managed' ? MANAGED_PRELOAD : []),
    ...own.map((entry) => entry.slice(entry.lastIndexOf('=') + 1)),
  ];
}
