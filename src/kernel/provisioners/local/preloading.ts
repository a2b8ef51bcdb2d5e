/** Whether a kernel made ahead of time is the one that a fresh start would give now. */
import fs from 'node:fs';
import path from 'node:path';
import { statOf } from '../../../util/files.js';

/** What a launcher says of its imports (see kernels/kernelmux_kernel/loading.py). */
export interface Imports {
  stamps: Record<string, string>;
  preloaded: string[];
  /** The env's own ipykernel failed to start, so later kernels go straight to our copy. */
  useCopy?: boolean;
}

/** Words of a cell that may set up a library before importing it, or run code that does. */
const SETS_UP =
  /environ|putenv|dotenv|matplotlibrc|chdir|sys\s*\.\s*(path|modules)|importlib|__import__|\bexec\b|runpy|^\s*(\w+\s*=\s*)?(!|%(?!matplotlib inline|%?time))/m;
const IMPORT = /(?:^|[;:])\s*(?:from\s+(\w+)[\w.]*\s+import\b|import\s+([^;#\n]+))/gm;

/** An install by any means changes the time of a folder on the path. */
export function isCurrent({ stamps }: Imports): boolean {
  return Object.entries(stamps).every(([file, stamp]) => {
    try {
      return String(fs.statSync(file, { bigint: true, throwIfNoEntry: false })?.mtimeNs ?? '') === stamp;
    } catch {
      return stamp === '';
    }
  });
}

function importsOf(code: string): string[] {
  const names = Array.from(code.matchAll(IMPORT), ([, from, list = '']) => from ?? list.split(','));
  return names.flat().map((name) => /\w+/.exec(name)?.[0] ?? '');
}

/**
 * Whether a first cell may have a kernel with `preload` imported. It must import one of them
 * itself, so that no later cell could have set them up, and do nothing before that could.
 */
export function suitsPreloading(
  code: string,
  cwd: string,
  preload: string[],
  { preloaded }: Imports,
): boolean {
  const imported = importsOf(code);
  if (SETS_UP.test(code) || !preload.some((module) => imported.includes(module.split('.', 1)[0] ?? '')))
    return false;
  // The user's own module may set environment variables when it is imported, or be named like one of ours.
  const inFolder = (name: string): boolean => statOf(path.join(cwd, name)) !== undefined;
  const own = imported.some((name) => inFolder(name) || inFolder(`${name}.py`));
  return (
    !own &&
    !inFolder('matplotlibrc') &&
    !preloaded.some((name) => inFolder(`${name}.py`) || inFolder(path.join(name, '__init__.py')))
  );
}
