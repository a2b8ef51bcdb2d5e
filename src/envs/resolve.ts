/** From what a caller says to the env that it means. Reads files, and starts nothing. */
import fs from 'node:fs';
import path from 'node:path';
import type { Caller } from '../core/caller.js';
import { fail, problems } from '../core/errors.js';
import { isDirectory, isFile, namesIn, realPath } from '../core/files.js';
import { resolvePath, variable, type Machine } from '../core/platform.js';
import type { EnvRecord } from '../store/records.js';
import { interpretersIn, prefixOf } from './layout.js';

export const DEFAULT_ENV = 'default';

export function resolveEnv(name: string, caller: Caller): EnvRecord {
  const { options, machine } = caller;
  if (name === DEFAULT_ENV) return { ...resolveDefault(caller), name };
  const isPath = /^[~.]|[/\\]/.test(name);
  const place = isPath ? resolvePath(machine, options.workspace, name) : path.join(options.envsDir, name);
  const env = envAt(machine, name, place);
  if (env) return env;
  const known = namesIn(options.envsDir).filter((each) =>
    looksLikeEnv(machine, path.join(options.envsDir, each)),
  );
  fail(problems.unknownEnv(name, `no Python was found at ${place.slice(0, 500)}`, [DEFAULT_ENV, ...known]));
}

export function isSameEnv(a: EnvRecord, b: EnvRecord): boolean {
  const identity = (env: EnvRecord): string =>
    env.kind === 'managed' ? '' : realPath(env.prefix ?? env.python ?? '');
  return identity(a) === identity(b);
}

function resolveDefault(caller: Caller): EnvRecord {
  const { options, machine } = caller;
  const managed: EnvRecord = { name: 'managed', kind: 'managed' };
  if (options.defaultEnv === managed.name) return managed;
  if (options.defaultEnv !== undefined && options.defaultEnv !== DEFAULT_ENV)
    return resolveEnv(options.defaultEnv, caller);
  const places = [
    path.join(options.workspace, '.venv'),
    variable(machine, 'VIRTUAL_ENV'),
    variable(machine, 'CONDA_PREFIX'),
  ];
  for (const place of places) {
    const env = place !== undefined && isDirectory(place) && envAt(machine, place, place);
    if (env) return env;
  }
  return managed;
}

function looksLikeEnv(machine: Machine, folder: string): boolean {
  return interpretersIn(machine, folder).some(isFile);
}

/** The link to a venv's interpreter is never resolved: its place is what makes it the venv's. */
function envAt(machine: Machine, name: string, place: string): EnvRecord | undefined {
  const python = [place, ...interpretersIn(machine, place)].find(isFile);
  if (python === undefined) {
    const link = [place, ...interpretersIn(machine, place)].find(isDanglingLink);
    if (link) fail(problems.brokenEnv(name, `${link} points to ${fs.readlinkSync(link)}, which is gone.`));
    if (isFile(path.join(place, 'pyvenv.cfg')))
      fail(problems.brokenEnv(name, `${place} has no interpreter.`));
    return undefined;
  }
  const prefix = prefixOf(machine, python);
  if (isFile(path.join(prefix, 'pyvenv.cfg'))) return { name, kind: 'venv', python, prefix };
  if (isDirectory(path.join(prefix, 'conda-meta'))) return { name, kind: 'conda', python, prefix };
  return { name, kind: 'interpreter', python };
}

function isDanglingLink(file: string): boolean {
  try {
    return fs.lstatSync(file).isSymbolicLink() && !fs.existsSync(file);
  } catch {
    return false;
  }
}
