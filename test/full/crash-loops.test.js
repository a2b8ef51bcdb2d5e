import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { isRunning, kill } from '../support/processes.js';
import { fixture, linesOf, sabotage, strikes, watchedWorld } from '../support/watched-world.js';
import { codeCells } from '../support/world.js';

const doctor = async (world) => JSON.parse((await world.cli(['doctor', '--json'])).stdout);

/** Two sessions with live kernels, no client and no supervisor. */
async function abandoned() {
  const world = watchedWorld();
  const server = await world.connect();
  await server.session('good').run('x = "good"');
  await server.session('bad').runAndSave('x = "bad"; print("MARK")');
  const { pid } = await server.session('bad').info();
  await server.close();
  await world.killSupervisor();
  const journal = world.filesHolding('MARK').find((file) => file.endsWith('journal.jsonl'));
  const kernel = linesOf(journal)
    .map((line) => JSON.parse(line))
    .find(({ t }) => t === 'kernel').id;
  return { world, journal, pid, address: `${kernel}/address.json` };
}

async function reconnect(world) {
  const server = await world.connect();
  return { server, good: server.session('good'), bad: server.session('bad') };
}

describe('a journal', () => {
  it('goes on without a record that ran a supervisor out of memory', async () => {
    const { world, journal } = await abandoned();
    fs.appendFileSync(journal, `{"t":"saved","file":[${'{},'.repeat(2_500_000)}{}]}\n`);
    world.env.NODE_OPTIONS = '--max-old-space-size=80';
    const { good, bad } = await reconnect(world);
    expect(await good.run('x')).toMatchObject({ out: "'good'" });
    expect(await bad.run('x')).toMatchObject({ out: "'bad'", warning: expect.stringContaining('set aside') });
    await world.cli(['stop']);
    expect((await bad.run('x')).warning).not.toContain('set aside');
    expect((await doctor(world)).set_aside).toMatchObject([
      { name: 'bad', why: expect.stringContaining('1 record') },
    ]);
  });

  it('goes on without a record that never ends, or that throws', async () => {
    const { world, journal } = await abandoned();
    fs.appendFileSync(journal, '{"t":"dropped"}\n{"t":"saved","file":"HANG"}\n');
    sabotage(world, { record: 'HANG', how: 'hang' });
    const { good, bad } = await reconnect(world);
    expect((await good.run('x')).out).toBe("'good'");
    expect(await bad.run('x')).toMatchObject({
      out: "'bad'",
      warning: expect.stringMatching(/2 damaged records.*one of them would crash or hang/),
    });
    expect(strikes(world)).toEqual(['supervise', 'replay-journal', 'replay-journal']);
  });

  it('loses nothing when a supervisor and a trial are killed by chance on one record', async () => {
    const { world } = await abandoned();
    sabotage(world, { record: 'MARK', how: 'kill', times: 2 });
    const { bad } = await reconnect(world);
    const { out, warning } = await bad.run('x');
    expect([out, warning]).toEqual(["'bad'", expect.not.stringContaining('damaged')]);
    expect((await bad.call('read_history')).cells[0].output).toBe('MARK');
    expect(strikes(world)).toEqual(['supervise', 'replay-journal']);
  });

  it('costs only the notebook if writing that is what kills a supervisor', async () => {
    const { world, journal, pid } = await abandoned();
    const ending = { t: 'end', cell: 1, at: 1, status: 'ok', durationMs: 1 };
    fs.appendFileSync(journal, `${JSON.stringify(ending)}\n`); // The notebook is then behind.
    sabotage(world, { notebook: 'MARK', how: 'kill' });
    const { good, bad } = await reconnect(world);
    await world.until(() => strikes(world).length === 4);
    expect(strikes(world)).toEqual(['supervise', 'supervise', 'replay-journal', 'replay-journal']);
    expect((await good.run('x')).out).toBe("'good'");
    await world.until(async () => (await bad.run('x')).warning?.includes('notebook cannot be written'));
    expect([(await bad.run('x')).out, (await bad.info()).pid]).toEqual(["'bad'", pid]);

    // Had those deaths been chance, the next trial would pass.
    fs.rmSync(path.join(world.root, 'sabotage.json'));
    await world.cli(['stop']);
    await bad.run('"the last cell"');
    const { notebook } = await bad.call('shutdown');
    expect(codeCells(notebook).at(-1).source).toBe('"the last cell"');
  });

  it('takes a damaged first line from its copy, and keeps the kernel', async () => {
    const { world, journal, pid } = await abandoned();
    fs.writeFileSync(journal, 'garbage', { flag: 'r+' });
    const { bad } = await reconnect(world);
    expect(await bad.run('x')).toMatchObject({
      out: "'bad'",
      warning: expect.stringContaining('from a copy'),
    });
    expect((await bad.info()).pid).toBe(pid);
  });

  it.each([
    ['emptied', fs.truncateSync],
    ['deleted', fs.rmSync],
  ])('that was %s is told of once, and then pruned', async (_, damage) => {
    const { world, journal } = await abandoned();
    damage(journal);
    const { good, bad } = await reconnect(world);
    expect((await good.run('x')).out).toBe("'good'");
    expect((await bad.call('read_history')).text).toContain('was deleted');
    expect(await bad.run('1')).toMatchObject({
      cell: 1,
      warning: expect.stringContaining('this is a new one'),
    });
    await bad.call('shutdown');
    await world.cli(['stop']);
    expect((await bad.run('1')).text).not.toContain('deleted');
    await world.cli(['prune']);
    expect(fs.existsSync(path.dirname(journal))).toBe(false);
  });

  it('is named if its first line has no copy, and its kernel does not outlive stop', async () => {
    const { world, journal, pid } = await abandoned();
    fs.writeFileSync(journal, 'garbage', { flag: 'r+' });
    fs.rmSync(path.join(journal, '../header.json'));
    await world.cli(['stop']);
    expect(isRunning(pid)).toBe(false);
    const folder = path.dirname(journal);
    expect((await doctor(world)).set_aside).toMatchObject([{ folder }]);
    expect(await (await world.connect()).call('list_sessions')).toMatchObject({
      sessions: [{ name: 'good' }],
      text: expect.stringContaining(folder),
    });
  });
});

it('adopts a kernel whose shim is frozen, and loses nothing', async () => {
  const { world, pid } = await abandoned();
  const shim = Number(/PPid:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
  kill(shim, 'SIGSTOP');
  const { bad } = await reconnect(world);
  const reply = await bad.run('import os; x, os.getpid()').finally(() => kill(shim, 'SIGCONT'));
  expect(reply.out).toBe(`('bad', ${pid})`);
});

describe('a session whose adoption kills the supervisor', () => {
  it('loses nothing if that was chance, even twice in a row', async () => {
    const { world, address, pid } = await abandoned();
    sabotage(world, { file: address, how: 'kill', times: 2 });
    const { bad } = await reconnect(world);
    expect(strikes(world)).toHaveLength(2);
    expect((await bad.run('x')).out).toBe("'bad'");
    expect(await bad.info()).toMatchObject({ pid, status: 'idle' });
    expect((await doctor(world)).set_aside).toEqual([]);
  });

  it('is not blamed for deaths while it only waits for its kernel', async () => {
    const { world, journal, pid } = await abandoned();
    const noteFile = path.join(world.home, 'recovery', `${path.basename(path.dirname(journal))}.json`);
    const deaths = () => fs.existsSync(noteFile) && JSON.parse(fs.readFileSync(noteFile, 'utf8')).deaths;
    const shim = Number(/^PPid:\s+(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
    process.kill(shim, 'SIGSTOP');
    const connected = reconnect(world);
    try {
      for (let round = 1; round <= 3; round++) {
        await world.until(() => deaths().notebook === round && deaths().adoption === 0);
        await world.killSupervisor();
      }
    } finally {
      process.kill(shim, 'SIGCONT');
    }
    expect((await (await connected).bad.run('x')).out).toBe("'bad'");
  });

  it('is set aside with its kernel, until a reset', async () => {
    const { world, address, pid } = await abandoned();
    sabotage(world, { file: address, how: 'kill', times: 3 });
    const { good, bad } = await reconnect(world);
    expect((await good.run('x')).out).toBe("'good'");
    expect(await bad.info()).toMatchObject({ exec_count: 1, set_aside: expect.stringContaining('2 times') });
    expect((await bad.run('x')).error.code).toBe('supervisor_restarted');
    expect((await bad.run('x')).error.code).toBe('session_set_aside');
    expect((await good.run('x')).out).toBe("'good'");
    expect((await doctor(world)).set_aside).toMatchObject([{ name: 'bad' }]);
    expect(isRunning(pid)).toBe(true);

    expect((await bad.call('reset')).ok).toBe(true);
    expect(isRunning(pid)).toBe(false);
    await bad.call('restore');
    expect((await bad.run('x')).out).toBe("'bad'");
  });

  it.each(['stop', 'shutdown'])('has its kernel ended by %s', async (command) => {
    const { world, journal, pid } = await abandoned();
    const note = JSON.parse(fs.readFileSync(fixture('recovery-1.json'), 'utf8'));
    const id = path.basename(path.dirname(journal));
    world.write(path.join(world.home, 'recovery', `${id}.json`), JSON.stringify(note));
    const { bad } = await reconnect(world);
    expect((await bad.run('x')).error.code).toBe('session_set_aside');
    await (command === 'stop' ? world.cli(['stop']) : bad.call('shutdown'));
    expect(isRunning(pid)).toBe(false);
    expect((await bad.run('"x" in dir()')).out).toBe(command === 'stop' ? 'True' : 'False');
  });
});

it('sets a session aside while its recovery throws, and no longer', async () => {
  const { world, journal, pid } = await abandoned();
  sabotage(world, { file: journal, how: 'throw', times: 2 });
  fs.rmSync(path.join(world.home, 'index.jsonl'), { force: true });
  const { good, bad } = await reconnect(world);
  expect((await good.run('x')).out).toBe("'good'");
  expect((await bad.info()).set_aside).toContain('sabotaged');
  expect((await bad.run('x')).out).toBe("'bad'");
  expect((await bad.info()).pid).toBe(pid);
});
