// The disk fills, cells run, and the supervisor is killed with their records still in its memory.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { kill, limitFiles } from '../support/processes.js';
import { NO_AUTOMATIC, newWorld } from '../support/world.js';

/** Cell 1 waits at a gate, and each `marked` cell leaves a folder every time it runs, which needs no room. */
async function start() {
  const world = newWorld();
  const server = await world.connect({ args: NO_AUTOMATIC });
  const [s, gate, marks] = [server.session(), world.gate(), world.folder('marks')];
  const marked = (tag, rest = `print("${tag}")`) => `tempfile.mkdtemp("", "${tag}-", "${marks}"); ${rest}`;
  await s.start(`import tempfile\n${gate.code}`);
  const [{ pid }, [supervisor]] = [await s.info(), world.supervisors()];
  return {
    world,
    s,
    gate,
    marked,
    kernel: pid,
    ran: () =>
      fs
        .readdirSync(marks)
        .map((name) => name.split('-')[0])
        .sort(),
    statuses: async () => (await s.call('read_history')).cells.map(({ status }) => status),
    fillDisk: () => limitFiles(supervisor, 0),
    /** The next one has room. */
    killSupervisor: async () => {
      await world.killSupervisor();
      await server.client.ping();
    },
  };
}

describe.each([
  ['with room for its output', false],
  ['with none for its output', true],
])('a kernel %s', (_, spoolIsFull) => {
  it('has run queued cells, and cells that the journal never got', async () => {
    const { s, gate, marked, kernel, ran, statuses, fillDisk, killSupervisor } = await start();
    await s.run(marked('a'), { wait_s: 0 });
    await s.run(marked('b', '1/0'), { wait_s: 0 });
    await s.run(marked('never'), { wait_s: 0 });
    fillDisk();
    if (spoolIsFull) limitFiles(kernel, 'in place');
    gate.open();
    await s.wait({ cell: 4 });
    const keyed = [marked('c', 'inputs["n"]'), { idempotency_key: 'c', inputs: { n: 7 } }];
    expect(await s.run(...keyed)).toMatchObject({ cell: 5, out: '7' });
    await killSupervisor();
    limitFiles(kernel, 'unlimited');

    const again = await s.run(...keyed);
    expect(again).toMatchObject({ cell: 5, status: 'ok', out: spoolIsFull ? '' : '7' });
    expect(again.warning).toMatch(/did not run again.*record of cells 1-5 was rebuilt/);
    expect(await statuses()).toEqual(['ok', 'ok', 'error', 'skipped', 'ok']);
    expect((await s.wait({ cell: 3 })).error.name).toBe('ZeroDivisionError');
    expect(await s.run(marked('d'))).toMatchObject({ cell: 6, status: 'ok' });
    expect(ran()).toEqual(['a', 'b', 'c', 'd']);
  });
});

it.each([
  ['a recovery', async (s) => (await s.run('import os; os._exit(1)'), s.run('pass', { wait_s: 0 }))],
  ['a restore', async (s) => (await s.run('x = slow = None'), s.call('restore', { wait_s: 0 }))],
])(
  'does not repeat %s whose end the journal never got, and so keeps what later cells did',
  async (_, load) => {
    const { world, s, gate, fillDisk, killSupervisor } = await start();
    const [second, flag] = [world.gate(), path.join(world.root, 'loading')];
    gate.open();
    await s.run(`def slowly():
    exec('''import os
if os.path.exists("armed"): open("${flag}", "w").close(); ${second.code}''', {})
    return Slow()
class Slow:
    def __reduce__(self): return slowly, ()
x, slow = [1], Slow()`);
    await s.call('checkpoint');
    world.write('armed', '');
    const loading = load(s);
    await world.until(() => fs.existsSync(flag));
    fillDisk();
    second.open();
    await loading;
    expect((await s.run('x.append(2); x')).out).toBe('[1, 2]');
    await killSupervisor();
    expect(await s.run('x')).toMatchObject({ status: 'ok', out: '[1, 2]' });
  },
);

it('honours the key of a cell that was cut off the end of the journal', async () => {
  const { world, s, gate, marked, ran, killSupervisor } = await start();
  gate.open();
  await s.wait();
  const journal = world.filesHolding('import tempfile').find((file) => file.endsWith('journal.jsonl'));
  const { size } = fs.statSync(journal);
  await s.run(marked('a'), { idempotency_key: 'a' });
  kill(world.supervisors()[0], 'SIGSTOP');
  fs.truncateSync(journal, size);
  await killSupervisor();
  expect(await s.run(marked('a'), { idempotency_key: 'a' })).toMatchObject({ cell: 2, status: 'ok' });
  expect(ran()).toEqual(['a']);
});

it('goes on with a notebook from the cell that is running', async () => {
  const { world, s, gate, marked, ran, statuses, fillDisk, killSupervisor } = await start();
  const second = world.gate();
  const cells = [marked('a'), marked('b', second.code), marked('c')];
  await s.call('run_notebook', {
    path: world.write('n.py', cells.map((code) => `# %%\n${code}\n`).join('')),
    wait_s: 0,
  });
  fillDisk();
  gate.open();
  await world.until(() => ran().length === 2);
  await killSupervisor();
  expect(await statuses()).toEqual(['ok', 'ok', 'running']);
  second.open();
  expect(await s.wait({ cell: 4 })).toMatchObject({ status: 'ok' });
  expect(ran()).toEqual(['a', 'b', 'c']);
});

it('calls no cell skipped that a kernel began before it died too', async () => {
  const { world, s, gate, marked, kernel, ran, fillDisk, killSupervisor } = await start();
  await s.run(marked('a'), { wait_s: 0 });
  fillDisk();
  gate.open();
  await s.run(marked('b'));
  kill(world.supervisors()[0], 'SIGSTOP');
  kill(kernel);
  await world.until(() =>
    fs
      .readdirSync(path.join(world.home, 'kernels'), { recursive: true })
      .some((name) => name.endsWith('exit.json')),
  );
  await killSupervisor();
  const missed = await s.wait({ cell: 2 });
  expect(missed).toMatchObject({
    error: { code: 'outcome_missed' },
    warning: expect.stringContaining('The code of cell 3 is lost'),
  });
  expect(await s.run('1')).toMatchObject({ cell: 4, status: 'ok' });
  expect(ran()).toEqual(['a', 'b']);
});

it('runs nothing in a kernel that the journal could not name', async () => {
  const { world, s, gate, marked, ran, fillDisk } = await start();
  gate.open();
  await s.wait();
  await world.until(() => world.kernelFolders(false).length > 0); // A spare needs no room to start.
  fillDisk();
  expect((await s.call('reset')).error.code).toBe('system_error');
  expect((await s.run(`import tempfile; ${marked('a')}`)).error.code).toBe('system_error');
  expect(ran()).toEqual([]);
});

it('refuses a restore that the journal could not record', async () => {
  const { s, gate, fillDisk } = await start();
  gate.open();
  await s.call('checkpoint', { label: 'before' });
  await s.run('x = 1');
  fillDisk();
  expect((await s.call('restore', { checkpoint: 'before' })).error.code).toBe('system_error');
  expect((await s.run('x')).out).toBe('1');
});

it('has the kernel refuse a number that it has had, when nothing else can tell', async () => {
  const { world, s, gate, marked, ran, fillDisk, killSupervisor } = await start();
  await s.run(marked('a'), { wait_s: 0 });
  fillDisk();
  gate.open();
  await s.run(marked('b'));
  fs.rmSync(path.join(world.kernelFolders()[0], 'activity')); // A remote kernel has no such file.
  await killSupervisor();
  expect(await s.wait({ cell: 2 })).toMatchObject({ status: 'ok' });
  expect(await s.run(marked('c'))).toMatchObject({
    cell: 3,
    status: 'skipped',
    error: { message: expect.stringContaining('which the history lacks') },
  });
  expect(await s.run(marked('c'))).toMatchObject({ cell: 4, status: 'ok' });
  expect(ran()).toEqual(['a', 'b', 'c']);
});
