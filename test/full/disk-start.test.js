// A supervisor starts on a full disk. The home is a small tmpfs, mounted in a user namespace.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { main, root } from '../../scripts/cache.js';
import { newWorld } from '../support/world.js';

async function smallDisk(world) {
  const script = 'mount -t tmpfs -o size=16m,nr_inodes=500 disk "$0" && echo && read _';
  const holder = spawn('unshare', ['-Urm', 'sh', '-c', script, world.folder('home')]);
  world.cleanups.push(() => holder.stdin.end());
  await once(holder.stdout, 'data');
  const enter = ['nsenter', '-U', '-m', '--preserve-credentials', '-t', String(holder.pid)];
  const home = `/proc/${holder.pid}/root${world.home}`;
  let files = 0;
  const fill = (bytes) =>
    expect(() => {
      for (;;) fs.writeFileSync(path.join(home, `filler-${++files}`), Buffer.alloc(bytes));
    }).toThrow(/ENOSPC/);
  return { home, fill, program: [...enter, process.execPath, main] };
}

it.each([
  ['blocks', 1 << 20, true],
  ['blocks, and no reserve', 1 << 20, false],
  ['inodes', 0, true],
])('has one supervisor that reaches the kernels, with no free %s', async (_, bytes, hasReserve) => {
  const world = newWorld();
  const { home, fill, program } = await smallDisk(world);
  const client = { program, args: ['--workspace', world.workspace] };
  const first = await world.connect(client);
  await first.session().runAndSave('x = 42; numbers = (n for n in range(9))');
  await first.close();

  for (const round of [1, 2]) {
    await world.killSupervisor();
    if (!hasReserve) fs.rmSync(path.join(home, 'supervisor/reserve'), { recursive: true, force: true });
    fill(bytes);
    const servers = await Promise.all([1, 2, 3].map(() => world.connect(client)));
    await expect.poll(() => world.supervisors()).toHaveLength(1);
    const saving = await servers[0]
      .session()
      .run('with open("saved", "w") as f: f.write(f"{x} {next(numbers)}")');
    expect(saving.status).toBe('ok');
    expect(fs.readFileSync(path.join(world.workspace, 'saved'), 'utf8')).toBe(`42 ${round - 1}`);
    await Promise.all(servers.map((server) => server.close()));
  }
  expect((await world.cli(['stop'], { program })).stdout).toContain('1 kernel');
  await expect.poll(() => world.processes()).toEqual([]);
});

it('has its reserve again by the time that it answers a new client', async () => {
  const world = newWorld();
  await world.connect();
  const reserve = path.join(world.home, 'supervisor/reserve');
  const files = fs.readdirSync(reserve);
  fs.rmSync(reserve, { recursive: true });
  await world.connect();
  expect(fs.readdirSync(reserve)).toEqual(files);
});

it('starts where no byte can be written, and serves a newer version there', async () => {
  const world = newWorld();
  const first = await world.connect();
  await first.session().run('x = 42');
  await first.close();
  await world.killSupervisor();
  const limited = await world.connect({ program: ['prlimit', '--fsize=0:', process.execPath, main] });
  expect((await limited.session().run('x')).out).toBe('42');

  const copy = world.folder('newer');
  fs.cpSync(path.join(root, 'dist'), path.join(copy, 'dist'), { recursive: true });
  world.write(path.join(copy, 'package.json'), '{"version": "99.0.0"}');
  const supervisors = world.supervisors();
  const newer = await world.connect({ program: [process.execPath, path.join(copy, 'dist/main.js')] });
  expect((await newer.session().run('x')).out).toBe('42');
  expect(world.supervisors()).toEqual(supervisors);

  // With room again, the claim is one that the first release can read.
  execFileSync('prlimit', ['--pid', String(supervisors[0]), '--fsize=unlimited:']);
  await world.connect({ args: ['--supervisor-idle-s', '1'] });
  await world.until(() => fs.existsSync(path.join(world.home, 'supervisor/3/claim.json')));
  expect(world.supervisors()).toEqual(supervisors);
});
