/** Makes an env ready to start a kernel in. */
import type { Caller } from '../core/caller.js';
import type { Variables } from '../core/platform.js';
import type { EnvRecord } from '../store/records.js';
import { activate } from './layout.js';
import { managedPython, type Report } from './managed.js';

export interface ReadyEnv {
  name: string;
  python: string;
  variables: Variables;
}

export async function prepareEnv(env: EnvRecord, caller: Caller, report: Report): Promise<ReadyEnv> {
  const python = env.python ?? (await managedPython(caller, report));
  return { name: env.name, python, variables: activate(caller.machine, env, python) };
}
