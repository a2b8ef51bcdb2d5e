/** Code that we send to Python kernels that our launcher did not start. Data goes as base64, never as source. */
import fs from 'node:fs';
import path from 'node:path';
import { packageFile } from '../config/installation.js';
import type { ExecuteRequest } from './types.js';

function data(value: unknown): string {
  return `__import__("json").loads(__import__("base64").b64decode("${Buffer.from(JSON.stringify(value)).toString('base64')}"))`;
}

/** What our own kernel takes from a request's metadata. */
export function preambleOf({ inputs, argv }: ExecuteRequest): string[] {
  return [inputs && `inputs = ${data(inputs)}`, argv && `__import__("sys").argv[:] = ${data(argv)}`].filter(
    (code) => code !== undefined,
  );
}

/** Loads kernels/ into the kernel's memory (see kernels/bootstrap.py), and leaves no name behind. */
export function bootstrap(): string {
  const read = (file: string): string => fs.readFileSync(packageFile('kernels', file), 'utf8');
  const files = fs
    .readdirSync(packageFile('kernels'), { recursive: true, encoding: 'utf8' })
    .filter((file) => /^kernelmux_kernel.*\.py$/.test(file) && !file.includes('shim'));
  const sources = Object.fromEntries(files.map((file) => [file.replaceAll(path.sep, '/'), read(file)]));
  return `exec(${data(`${read('bootstrap.py')}\nmain(sources, shell)`)}, {"sources": ${data(sources)}, "shell": get_ipython()})`;
}
