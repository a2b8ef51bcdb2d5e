/** What the sandbox allows one session or run. A caller can tighten it, and never loosen it. */
import type { Caller } from './caller.js';
import type { Variables } from './platform.js';
import type { Options } from './settings.js';

export interface Confinement {
  /** The folder that it may write. A strict run has only its scratch folder. */
  root?: string;
  network: boolean;
  /** The names of the user's environment variables that it gets. */
  variables: string[];
  memoryBytes: number;
  processes: number;
  timeoutS: number;
}

export function strictConfinement(options: Options): Confinement {
  const { sandboxMemoryBytes: memoryBytes, sandboxProcesses: processes, sandboxTimeoutS: timeoutS } = options;
  return { network: false, variables: [], memoryBytes, processes, timeoutS };
}

/** Undefined for a caller with the sandbox off. */
export function confinementOf({ options, owner }: Caller): Confinement | undefined {
  if (!options.sandbox) return undefined;
  return {
    ...strictConfinement(options),
    root: owner ? undefined : options.workspace,
    network: options.allowNetwork,
    variables: options.passEnv,
  };
}

/** Whether a caller may use what was made under a confinement, or under none. */
export function mayUse({ options }: Caller, made: Confinement | undefined): boolean {
  if (!options.sandbox) return true;
  return (
    made !== undefined &&
    (options.allowNetwork || !made.network) &&
    made.variables.every((name) => options.passEnv.includes(name))
  );
}

/** The caller as the helpers of a confined process must see it: the workspace is not to be trusted. */
export function confinedCaller(caller: Caller): Caller {
  return { ...caller, options: { ...caller.options, sandbox: true } };
}

export function variablesInside({ variables: names }: Confinement, outside: Variables): Variables {
  const named = Object.entries(outside).filter(([name]) => names.includes(name));
  return {
    PATH: '/usr/local/bin:/usr/bin:/bin',
    LANG: 'C.UTF-8',
    USER: 'sandbox',
    ...Object.fromEntries(named),
  };
}
