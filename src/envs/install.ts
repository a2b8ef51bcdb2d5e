/** Adds packages to an env, with the installer that fits it. */
import path from 'node:path';
import type { Caller } from '../config/caller.js';
import { fail, problems } from '../replies/errors/index.js';
import { isDirectory, isFile } from '../util/files.js';
import type { EnvRecord } from '../store/records.js';
import { activate } from './activate.js';
import type { CommandRunner } from './command.js';
import { modulesOf, packagesIn, type Installed } from './contents.js';
import { failInstall, Installer, type Report } from './installers.js';
import { interpretersIn, prefixOf } from './layout.js';
import type { ManagedEnv } from './managed.js';
import { findConda, findProgram } from './tools.js';

/** What conda, mamba and micromamba print when their channels lack a package. */
const NOT_IN_CHANNELS = /does not exist|nothing provides|PackagesNotFound/;

export interface Change {
  prefix: string;
  installer: string;
  /** Each as its name and version. */
  installed: string[];
  /** The modules of packages that were replaced. */
  replaced: string[];
  warning?: string;
}

export function changesSince(
  before: Map<string, Installed>,
  prefix: string,
): Pick<Change, 'installed' | 'replaced'> {
  const changed = [...packagesIn(prefix)].filter(
    ([name, { version }]) => before.get(name)?.version !== version,
  );
  return {
    installed: changed.map(([name, { version }]) => `${name} ${version}`),
    replaced: changed.flatMap(([name, now]) => (before.has(name) ? modulesOf(now) : [])),
  };
}

export function checkInstallable(env: EnvRecord): void {
  if (env.kind === 'remote')
    fail(
      problems.cannotInstall(
        env.name,
        'is on another machine',
        'Run %pip install in a cell of a session there.',
      ),
    );
  if (env.language !== undefined && env.language !== 'python' && env.kind !== 'conda') {
    fail(
      problems.pythonOnly('install_packages', env.language, "Use the language's own installer in a cell."),
    );
  }
  if (env.kind === 'interpreter') {
    fail(
      problems.cannotInstall(
        env.name,
        'is a Python installation and not an env of its own, and those are never changed',
        'Call create_env with the packages, and start a new session in that env.',
      ),
    );
  }
}

export async function installPackages(
  commands: CommandRunner,
  managed: ManagedEnv,
  caller: Caller,
  env: EnvRecord,
  packages: string[],
  report: Report,
): Promise<Change> {
  const { machine, options } = caller;
  const program = env.python ?? env.program ?? (await managed.python(caller, report));
  const prefix = env.prefix ?? prefixOf(machine, program);
  const cwd = !options.sandbox && isDirectory(options.workspace) ? options.workspace : prefix;
  const installer = new Installer(commands, caller, cwd, report, await activate(machine, env, program));
  const before = packagesIn(prefix);
  report(`installing ${packages.join(', ')}`);
  const how =
    env.kind === 'conda'
      ? await withConda(caller, env, prefix, packages, installer)
      : {
          installer: await installer.pip(
            env.program === undefined ? program : (interpretersIn(machine, prefix)[0] ?? program),
            packages,
          ),
          warning: lockWarning(prefix),
        };
  return { prefix, ...how, ...changesSince(before, prefix) };
}

function lockWarning(prefix: string): string | undefined {
  const tool = ['uv', 'poetry'].find((name) => isFile(path.join(prefix, '..', `${name}.lock`)));
  return tool && `The project's ${tool}.lock was not changed; run "${tool} add" to keep the packages.`;
}

async function withConda(
  caller: Caller,
  env: EnvRecord,
  prefix: string,
  packages: string[],
  installer: Installer,
): Promise<Pick<Change, 'installer' | 'warning'>> {
  const project = /^(.*)[/\\]\.pixi[/\\]envs[/\\]/.exec(prefix)?.[1];
  if (project !== undefined) {
    const pixi =
      findProgram(caller, 'pixi') ??
      fail(
        problems.cannotInstall(
          env.name,
          'belongs to pixi, which was not found',
          'Ask the user to run "pixi add".',
        ),
      );
    await installer.run(pixi, 'add', '--manifest-path', project, '--', ...packages);
    return { installer: 'pixi' };
  }
  const conda = findConda(caller);
  let why = 'No conda, mamba or micromamba was found';
  // Extras, URLs and paths mean something only to pip.
  if (packages.some((name) => /[[@/\\]/.test(name))) why = 'Only pip knows such names';
  else if (conda) {
    const { ok, output } = await installer.attempt(
      conda,
      'install',
      '--yes',
      '--prefix',
      prefix,
      ...packages,
    );
    if (ok) return { installer: path.parse(conda).name };
    if (!NOT_IN_CHANNELS.test(output) || env.python === undefined) failInstall(output);
    why = 'The conda channels do not have them all';
  }
  if (env.python === undefined)
    fail(
      problems.cannotInstall(
        env.name,
        'needs conda, mamba or micromamba, and names that they know',
        'Ask the user to install the packages.',
      ),
    );
  return {
    installer: await installer.pip(env.python, packages),
    warning: `${why}, so the packages came from PyPI.`,
  };
}
