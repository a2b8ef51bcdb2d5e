// Where the scripts and tests keep what they install. Needs no dependency.
import { spawnSync } from 'node:child_process';
import path from 'node:path';

export const root = path.join(import.meta.dirname, '..');
export const cache = path.join(root, '.cache');
export const main = path.join(root, 'dist', 'main.js');

const windows = process.platform === 'win32';

export function programIn(env, name) {
  return path.join(cache, env, windows ? 'Scripts' : 'bin', windows ? `${name}.exe` : name);
}

/** Runs a command in view, and exits if it fails. */
export function run(program, args, options = {}) {
  const { status, error } = spawnSync(program, args, {
    cwd: root,
    stdio: 'inherit',
    shell: windows && program === 'npm',
    ...options,
  });
  if (status === 0) return;
  console.error(`${program} ${args.join(' ')} failed${error ? `: ${error.message}` : ''}`);
  process.exit(status ?? 1);
}
