// Finding earlier work, in live and ended sessions.
import fs from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { writeOldSessions } from '../support/old-sessions.js';
import { codeCells, newWorld } from '../support/world.js';

const namesIn = ({ sessions }) =>
  sessions.map(({ name, status }) => (status === 'ended' ? `${name} ended` : name));

it('says when each session was used, what it is about and where it was forked from, also with no kernel', async () => {
  const world = newWorld();
  const server = await world.connect();
  const [sales, bare] = [server.session('sales'), server.session('bare')];
  const began = Date.now() - 1000;
  await bare.run('import os\n\npath = "data/orders.csv"');
  await sales.run('a = 1', { note: '# Churn by region\nMore words.' });
  await sales.run('b = 2', { note: 'Fit the model' });
  await sales.call('checkpoint');
  await sales.call('restore', { into: 'try', checkpoint: '2' });
  await world.cli(['stop']);
  const { sessions, text } = await (await world.connect()).call('list_sessions');
  expect(sessions).toMatchObject([
    { name: 'bare', about: 'path = "data/orders.csv"' },
    { name: 'sales', about: 'Churn by region … Fit the model' },
    { name: 'try', fork_of: 'sales', fork_of_id: sessions[1].id },
  ]);
  for (const { last_used: at } of sessions) expect(Date.parse(at)).toBeGreaterThanOrEqual(began);
  expect(text).toMatch(/^try: .*id \w{10}, last used 20.*fork of "sales".*\nsales: .*about "Churn/);
});

it('searches names, notes and code, in live and ended sessions of this workspace alone', async () => {
  const world = newWorld();
  const server = await world.connect();
  await server.session('Élan').run('x = 1', { note: 'Quarterly revenue' });
  await server.session('old').run('revenue = {"a": (1, 2)}  # quarterly\nprint("only" + "printed")');
  await server.session('old').call('shutdown');
  await server.session('old').run('x = 2');
  const stranger = await world.connect({ cwd: world.folder('elsewhere') });
  await stranger.session('theirs').run('revenue = 3');
  const search = (text, more) => server.call('list_sessions', { search: text, ...more });

  const found = await search('REVENUE');
  expect(found.sessions).toMatchObject([
    { name: 'Élan', match: { cell: 1, text: 'Quarterly revenue' } },
    { name: 'old', status: 'ended', exec_count: 1 },
  ]);
  expect(namesIn(await search('revenue', { ended: false }))).toEqual(['Élan']);
  expect(namesIn(await search('e\u0301LAN'))).toEqual(['Élan']);
  expect(namesIn(await search('{"a": (1,'))).toEqual(['old ended']);
  expect(namesIn(await search('quarterly revenue'))).toEqual(['Élan']);
  expect(namesIn(await search('revenue quarterly'))).toEqual(['Élan', 'old ended']);
  expect(await search('onlyprinted')).toMatchObject({
    total: 0,
    text: expect.stringContaining('outputs are not'),
  });
  expect(await search('revenue', { limit: 1 })).toMatchObject({
    total: 2,
    next_offset: 1,
    sessions: [{ name: 'old' }],
  });
  expect(namesIn(await server.call('list_sessions'))).toEqual(['Élan', 'old']);
  expect(namesIn(await server.call('list_sessions', { ended: true }))).toEqual(['Élan', 'old ended', 'old']);
  expect((await stranger.call('read_history', { session: found.sessions[1].id })).error.code).toBe(
    'unknown_session',
  );
});

it('reads and exports an ended session, and runs its notebook into a new one in the same env and folder', async () => {
  const world = newWorld();
  world.write('project/n.txt', '21');
  const s = (await world.connect()).session('work', { cwd: 'project', env: 'six' });
  await s.run('n = int(open("n.txt").read()); print("x" * 200_000)', { note: 'Load' });
  await s.run('1/0');
  await s.runAndSave('n * 2');
  await s.call('shutdown');
  await world.cli(['stop']);

  const server = await world.connect();
  const [{ id, notebook }] = (await server.call('list_sessions', { ended: true })).sessions;
  const ended = server.session(id);
  const { cells } = await ended.call('read_history');
  expect(cells).toMatchObject([{ note: 'Load' }, { status: 'error' }, { output: '42' }]);
  expect(cells[2].checkpoint).toBeUndefined();
  expect((await ended.call('read_history', { variable: 'n' })).cells).toMatchObject([{ cell: 1 }]);
  expect((await ended.call('read_history', { cell: 1, offset: 199 })).raw.structuredContent.text).toBe(
    `${'x'.repeat(1000)}\n`,
  );
  for (let time = 0; time < 2; time++)
    expect(codeCells((await ended.call('save_notebook', { path: 'copy.ipynb' })).path)).toHaveLength(3);
  expect((await ended.call('inspect')).error.message).toContain('was shut down');
  expect((await ended.run('n')).error.message).toContain('was shut down');

  const again = server.session('again');
  expect(await again.call('run_notebook', { path: notebook })).toMatchObject({
    status: 'ok',
    env: 'six',
    out: expect.stringMatching(/42$/),
  });
  expect((await server.session((await again.info()).id).run('n')).session).toBe('again');
  expect(namesIn(await server.call('list_sessions'))).toEqual(['again']);
  await world.cli(['prune']);
  expect(namesIn(await server.call('list_sessions', { ended: true }))).toEqual(['again']);
});

it('searches journals of format 1, long ones as they grow, and one with the sample of the cache', async () => {
  const world = newWorld();
  const [journal] = writeOldSessions(world.home, world.workspace, 1, 1);
  const server = await world.connect();
  const found = async (search) =>
    (await server.call('list_sessions', { search })).sessions.map(({ match }) => match.cell);
  expect(await found('1/0')).toEqual([2]);
  const s = server.session('old-0');
  await s.run(`first = 1; print("x" * 300_000) # ${'y'.repeat(990_000)}`);
  expect(await found('first')).toEqual([5]);
  await s.run('second = 2');
  expect([await found('first'), await found('second')]).toEqual([[5], [6]]);

  const cache = path.join(path.dirname(journal), 'outline.json');
  fs.copyFileSync(path.join(import.meta.dirname, '../fixtures/outline-1.json'), cache);
  expect([await found('only in the sample'), await found('second')]).toEqual([[1], [6]]);
  fs.writeFileSync(cache, '{"format":1,"bytes":');
  expect(await found('first')).toEqual([5]);
});

it('does the same from the command line', async () => {
  const world = newWorld();
  const elsewhere = { cwd: world.folder('elsewhere') };
  await world.cli(['exec', 'work', 'print(6 * 7)', '--note', 'The answer']);
  await world.cli(['shutdown', 'work']);
  expect((await world.cli(['ls'])).stdout).toBe('No sessions.\n');
  expect((await world.cli(['ls', '--ended'])).stdout).toMatch(/\nwork +ended .* The answer /);
  const [{ id, notebook }] = JSON.parse(
    (await world.cli(['ls', '--search', 'ANSWER', '--json'], elsewhere)).stdout,
  ).sessions;
  expect((await world.cli(['history', id], elsewhere)).stdout).toContain('[note: The answer]\nprint(6 * 7)');
  expect((await world.cli(['history', id, '1'])).stdout).toContain('\n42\n');
  await world.cli(['export', id, 'out.ipynb'], elsewhere);
  expect(codeCells(path.join(elsewhere.cwd, 'out.ipynb'))).toHaveLength(1);
  expect(await world.cli(['run', 'again', notebook])).toMatchObject({ code: 0, stdout: '42\n' });
  world.write('fails.py', '# %%\n1/0\n# %%\nprint(input())');
  expect(
    await world.cli(['run', 'again', 'fails.py', '--on-error', 'continue'], { input: 'typed\n' }),
  ).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('typed\n'),
    stderr: expect.stringContaining('went on past errors'),
  });
});
