/** Facts about this copy of kernelmux, and about others that share its home. */
import path from 'node:path';
import { readJson, statOf } from '../util/files.js';
import { recordOf, stringOf } from '../util/values.js';

export interface Installation {
  version: string;
  /** Tells two builds of one version apart. */
  builtAt: number;
  node: string;
  main: string;
}

/** A file of the package. Every bundle sits directly in `dist/`. */
export function packageFile(...parts: string[]): string {
  return path.join(import.meta.dirname, '..', ...parts);
}

export function installationAt(node: string, main: string): Installation {
  const manifest = recordOf(readJson(path.join(main, '..', '..', 'package.json')));
  return { version: stringOf(manifest.version), builtAt: statOf(main)?.mtimeMs ?? 0, node, main };
}

export const SELF = installationAt(process.execPath, packageFile('dist', 'main.js'));
