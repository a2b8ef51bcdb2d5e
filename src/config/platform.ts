/** Where things live on each operating system. Pure, so that every platform's rules run anywhere. */
import os from 'node:os';
import path from 'node:path';

export type Variables = Readonly<Record<string, string | undefined>>;

export interface Machine {
  platform: NodeJS.Platform;
  userHome: string;
  variables: Variables;
}

export function thisMachine(variables: Variables = process.env): Machine {
  const machine = { platform: process.platform, userHome: '', variables };
  const named = variable(machine, process.platform === 'win32' ? 'USERPROFILE' : 'HOME');
  return { ...machine, userHome: named ?? os.homedir() };
}

export function pathsOf({ platform }: Pick<Machine, 'platform'>): path.PlatformPath {
  return platform === 'win32' ? path.win32 : path.posix;
}

/** The name that a variable has here: Windows ignores case, and usually writes `Path`. */
export function variableName({ platform, variables }: Machine, name: string): string {
  if (platform !== 'win32') return name;
  return Object.keys(variables).find((key) => key.toUpperCase() === name.toUpperCase()) ?? name;
}

/** A variable's value; an empty one counts as unset. */
export function variable(machine: Machine, name: string): string | undefined {
  const value = machine.variables[variableName(machine, name)];
  return value === '' ? undefined : value;
}

export function dataDirectory(machine: Machine): string {
  const paths = pathsOf(machine);
  const inHome = (...parts: string[]): string => paths.join(machine.userHome, ...parts);
  switch (machine.platform) {
    case 'darwin':
      return inHome('Library', 'Application Support', 'kernelmux');
    case 'win32':
      return paths.join(variable(machine, 'LOCALAPPDATA') ?? inHome('AppData', 'Local'), 'kernelmux');
    default:
      return paths.join(variable(machine, 'XDG_DATA_HOME') ?? inHome('.local', 'share'), 'kernelmux');
  }
}

/** An absolute path, with a leading `~` expanded. */
export function resolvePath(machine: Machine, base: string, given: string): string {
  const expanded = /^~($|[/\\])/.test(given) ? machine.userHome + given.slice(1) : given;
  return pathsOf(machine).resolve(base, expanded);
}

const POSIX_SYSTEM_TREES =
  /^\/(bin|sbin|lib(32|64|x32)?|etc|dev|proc|sys|boot|usr(?!\/(src|home)\/)|System|Library|Applications)(\/|$)/;
const POSIX_SYSTEM_FOLDERS = /^\/(var|opt|home|Users|Volumes|private(\/var)?)?$/;
const WINDOWS_SYSTEM =
  /^[a-z]:\\($|Users$|(Windows|Program Files( \(x86\))?|ProgramData)(\\|$))|\\AppData\\Local\\(AnthropicClaude|Programs)(\\|$)/i;

/** Desktop clients start servers in such folders, where nobody means to keep their work. */
export function isNoWorkspace(machine: Machine, folder: string): boolean {
  if (pathsOf(machine).relative(machine.userHome, folder) === '') return true;
  if (machine.platform === 'win32') return WINDOWS_SYSTEM.test(folder);
  return POSIX_SYSTEM_TREES.test(folder) || POSIX_SYSTEM_FOLDERS.test(folder);
}
