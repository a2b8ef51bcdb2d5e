/** Each language that can be run here, with its packages. */
import type { Caller } from '../config/caller.js';
import { packagesIn, pythonVersionIn } from './contents.js';
import type { HealthChecker } from './health.js';
import { LANGUAGES } from './languages.js';
import { prefixOf } from './layout.js';
import { readyManagedPython } from './managed.js';
import { DEFAULT_ENV, resolveEnv } from './resolve.js';

export interface Runtime {
  version?: string;
  packages: { name: string; version: string }[];
}

export async function libraries(checker: HealthChecker, caller: Caller): Promise<Record<string, Runtime>> {
  const env = resolveEnv(DEFAULT_ENV, caller);
  const python = env.kind === 'managed' ? readyManagedPython(caller) : env.python;
  const prefix = python && prefixOf(caller.machine, python);
  const packages = Array.from(prefix ? packagesIn(prefix) : [], ([name, { version }]) => ({ name, version }));
  const runtimes: Record<string, Runtime> = {
    python: { version: prefix && pythonVersionIn(prefix), packages },
  };
  for (const lang of Object.keys(LANGUAGES)) {
    const version = await checker.toolchainVersion(caller, lang);
    if (version !== undefined) runtimes[lang] = { version, packages: [] };
  }
  return runtimes;
}
