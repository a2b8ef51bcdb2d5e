/** Which envs a confined caller may name, and which paths each needs mounted in the sandbox. */
import fs from 'node:fs';
import path from 'node:path';
import type { Caller } from '../config/caller.js';
import { bytesOf, isFile, isInside, namesIn, realPath } from '../util/files.js';

/** A path to show inside the sandbox: the folder or file `source`, or a link to `target`. */
export type Readable = { path: string } & ({ source: string } | { target: string });

/** Of an installation in a folder such as `~/.local`, the rest may be the user's data. */
const PARTS = ['bin', 'lib', 'lib64', 'libexec', 'include', 'ssl', 'Python', 'Resources'];
const MAX_LINKS = 40;

/** Whether confined code could have written it, or could change where it leads. */
export function isExposed({ options }: Caller, file: string): boolean {
  if (!options.sandbox) return false;
  const isOurs = (each: string): boolean =>
    isInside(realPath(options.home), each) && !isInside(realPath(options.home), options.workspace);
  return [file, realPath(file), path.join(realPath(path.dirname(file)), path.basename(file))].some(
    (each) => isInside(options.workspace, each) && !isOurs(each),
  );
}

function linksFrom(file: string): string[] {
  const chain = [file];
  try {
    while (chain.length < MAX_LINKS) {
      const last = chain.at(-1) ?? file;
      chain.push(path.resolve(realPath(path.dirname(last)), fs.readlinkSync(last)));
    }
  } catch {
    // The last path is not a link.
  }
  return chain;
}

function installationOf(program: string): string {
  return path.dirname(path.dirname(program));
}

/** The real interpreter behind a venv's, if it is an installed Python that confined code cannot have touched. */
export function trustedBase(caller: Caller, python: string): string | undefined {
  const real = realPath(python);
  const library = path.join(installationOf(real), 'lib');
  const hasLibrary = namesIn(library).some((name) => isFile(path.join(library, name, 'os.py')));
  return hasLibrary && /^(python|pypy)[\d.]*t?$/i.test(path.basename(real)) && !isExposed(caller, real)
    ? real
    : undefined;
}

/** What it takes to run a program: its env, its installation, and the links on the way to it. */
export function readablesOf(
  caller: Caller,
  program: string,
  prefix?: string,
  moreParts: string[] = [],
): Readable[] {
  const shown = (each: string): Readable[] =>
    [each, realPath(each)].map((place) => ({ path: place, source: realPath(each) }));
  const partsOf = (folder: string): Readable[] =>
    [...PARTS, ...moreParts]
      .map((part) => path.join(folder, part))
      .filter((each) => fs.existsSync(each))
      .flatMap(shown);
  const exposed = isExposed(caller, program);
  const readables: Readable[] = [];
  if (prefix !== undefined && !exposed) {
    readables.push(
      ...(isInside(realPath(prefix), realPath(caller.machine.userHome)) ? partsOf(prefix) : shown(prefix)),
    );
    // A venv may hold a copy of its interpreter, and no link to it.
    const home = /^home\s*=\s*(.+?)\s*$/m.exec(bytesOf(path.join(prefix, 'pyvenv.cfg')).toString())?.[1];
    if (home !== undefined && isInside(realPath(prefix), realPath(program)))
      readables.push(...partsOf(path.dirname(home)));
  }
  const real = exposed ? trustedBase(caller, program) : realPath(program);
  if (real === undefined || (prefix !== undefined && isInside(realPath(prefix), real))) return readables;
  const base = installationOf(real);
  readables.push(...(path.basename(path.dirname(real)) === 'bin' ? partsOf(base) : shown(real)));
  for (const link of linksFrom(program).filter((each) => !isInside(base, each) && !isExposed(caller, each))) {
    if (realPath(installationOf(link)) === base) readables.push({ path: installationOf(link), target: base });
    else readables.push({ path: link, target: real });
  }
  return readables;
}
