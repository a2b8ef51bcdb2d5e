import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { cache, root } from '../../scripts/cache.js';
import { newWorld } from '../support/world.js';

// npm needs the machine's own registry settings, but keeps its cache in the checkout.
const env = { ...process.env, npm_config_cache: path.join(cache, 'npm') };
const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });

/** The working tree as a repository with nothing built or installed. */
function bareCopy(world) {
  const copy = world.folder('repository');
  for (const file of run(root, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split(
    '\0',
  )) {
    if (file && fs.existsSync(path.join(root, file))) fs.cpSync(path.join(root, file), path.join(copy, file));
  }
  run(copy, 'git', 'init', '-q');
  run(copy, 'git', 'add', '.');
  run(copy, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'Copy');
  return copy;
}

it.each([
  [
    'npm pack',
    (copy) => {
      fs.symlinkSync(path.join(root, 'node_modules'), path.join(copy, 'node_modules'));
      return path.join(copy, run(copy, 'npm', 'pack', '--silent').trim());
    },
  ],
  ['a git URL', (copy) => `git+file://${copy}`],
])('runs its main job when installed from %s', async (_, source) => {
  const world = newWorld();
  const copy = bareCopy(world);
  const project = path.dirname(world.write(path.join(world.root, 'project/package.json'), '{}'));
  run(project, 'npm', 'install', '--prefer-offline', source(copy));
  fs.rmSync(copy, { recursive: true });

  const program = [path.join(project, 'node_modules/.bin/kernelmux')];
  const s = (
    await world.connect({ program, env: { PATH: `${path.dirname(process.execPath)}:/bin` } })
  ).session();
  await s.run('import matplotlib.pyplot as plt; x = 21');
  const reply = await s.run('plt.plot([1, 2]); x * 2');
  expect(reply.outputs[0].text).toBe('42');
  expect(reply.images).toHaveLength(1);
});
