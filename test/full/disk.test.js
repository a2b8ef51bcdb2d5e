import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, it } from 'vitest';
import { codeCells, newWorld } from '../support/world.js';

// A limit on file size fails writes halfway, as a full disk does, and needs no privilege.
const limitFiles = (pid, bytes) => execFileSync('prlimit', ['--pid', String(pid), `--fsize=${bytes}:`]);

it('runs cells on a full disk, says so, and loses nothing', async () => {
  const world = newWorld();
  const s = (await world.connect()).session();
  await s.run('print("before")');
  const { notebook } = await s.info();
  await expect.poll(() => codeCells(notebook)[0]?.outputs).toHaveLength(1);
  const [supervisor] = world.supervisors();
  limitFiles(supervisor, fs.statSync(world.filesHolding('"t":"session"')[0]).size + 20);

  const during = await s.run('import matplotlib.pyplot as plt; plt.plot([1]); print("during", "x" * 20_000)');
  expect(during).toMatchObject({
    status: 'ok',
    out: expect.stringMatching(/^during[^]*not saved/),
    warning: expect.stringMatching(/history cannot be saved.*full output could not be saved/),
  });
  await expect(s.call('save_notebook', { path: 'copy.ipynb' })).resolves.toMatchObject({
    error: { code: 'system_error' },
  });
  expect(fs.readdirSync(world.workspace)).toEqual([]);
  await s.run('import time; time.sleep(1)');
  expect(codeCells(notebook)[0].outputs).toMatchObject([{ text: 'before\n' }]);

  limitFiles(supervisor, 'unlimited');
  await expect.poll(() => codeCells(notebook)).toHaveLength(3);
  expect((await s.run('4')).warning).toBeUndefined();
  await world.cli(['stop']);
  expect((await s.call('read_history')).cells.map(({ output }) => output?.slice(0, 6))).toEqual([
    'before',
    'during',
    undefined,
    '4',
  ]);
});

it.each([
  ['the same supervisor', () => undefined],
  ['the next one', (world) => world.cli(['stop'])],
])('marks what a full disk cost a long output, and keeps its end, for %s', async (_, between) => {
  const world = newWorld();
  const s = (await world.connect()).session();
  await s.run('1');
  const [supervisor] = world.supervisors();
  limitFiles(supervisor, 0);
  await s.run('for n in range(30_000): print(n, "x" * 60)');
  const found = async (search) => (await s.call('read_history', { cell: 2, search })).text;
  expect(await found('29999')).toContain('29999 xxx');
  expect(await found('omitted')).toMatch(/[\d,]+ characters omitted/);

  limitFiles(supervisor, 'unlimited');
  await between(world);
  expect(await found('29999')).toContain('29999 xxx');
  expect(await found('disk')).toMatch(/[\d,]+ bytes could not be written to the disk/);
});
