// The releases that later versions must keep working with. A new release is one more entry.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { cache, root, run } from './cache.js';

export const RELEASES = [{ version: '0.1.0', commit: 'a0f010c303217bc0b19405338c97caca4728ac34' }];

/** Where `npm run test:full` builds it. */
export function releaseFolder({ version }) {
  return path.join(cache, 'releases', version);
}

/** Builds a release from git history, with its own lockfile and its own build script. */
export function buildRelease({ version, commit }, folder) {
  if (spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: root }).status !== 0) {
    console.error(
      `Release ${version} is built from commit ${commit}, which this checkout lacks. ` +
        'Use a git clone with its whole history (git fetch --unshallow).',
    );
    process.exit(1);
  }
  fs.mkdirSync(folder, { recursive: true });
  const archive = path.join(folder, 'source.tar');
  run('git', ['archive', '--output', archive, commit]);
  run('tar', ['-xf', archive], { cwd: folder });
  fs.rmSync(archive);
  run('npm', ['ci', '--include=dev', '--ignore-scripts', '--loglevel=error'], { cwd: folder });
  run(process.execPath, ['scripts/build.js'], { cwd: folder });
}
