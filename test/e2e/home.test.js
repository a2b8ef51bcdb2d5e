import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { writeOldSessions } from '../support/old-sessions.js';
import { isRunning } from '../support/processes.js';
import { codeCells, newWorld } from '../support/world.js';

const fixture = (name) => path.join(import.meta.dirname, '../fixtures', name);
const linesOf = (file) =>
  fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];

function watchedWorld() {
  const world = newWorld();
  world.env.NODE_OPTIONS = `--require ${path.join(import.meta.dirname, '../support/sabotage.cjs')}`;
  world.env.KERNELMUX_SPARES = '0';
  return world;
}

const strikes = (world) => linesOf(path.join(world.root, 'strikes'));
const sabotage = (world, plan) => world.write(path.join(world.root, 'sabotage.json'), JSON.stringify(plan));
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

describe('old sessions', () => {
  const names = ({ sessions }) => sessions.map(({ name }) => name);
  const range = (from, to) => Array.from({ length: to - from }, (_, step) => `old-${from + step}`);

  /** Stops the supervisor, and returns a function that gives the journals opened since. */
  async function restart(world) {
    await world.cli(['stop']);
    fs.rmSync(path.join(world.root, 'opened'), { force: true });
    return () => [...new Set(linesOf(path.join(world.root, 'opened')))];
  }

  it('are listed in pages, and only the one that is used is replayed', async () => {
    const world = watchedWorld();
    const journals = writeOldSessions(world.home, world.workspace, 230);
    const server = await world.connect();
    const isRead = async () => !(await world.cli(['ls', '--all'])).stdout.includes('starting');
    await world.until(isRead);
    const before = await server.call('list_sessions');
    const opened = await restart(world);

    const first = await server.call('list_sessions');
    expect(first).toEqual(before);
    expect([names(first), first.total, first.next_offset]).toEqual([range(30, 230), 230, 200]);
    expect(first.text.length).toBeLessThanOrEqual(16_000);
    const lines = first.text.split('\n');
    expect(lines[0]).toMatch(/^old-229: stopped, 6 cells/);
    expect(lines.at(-1)).toContain(`offset ${lines.length - 1}`);
    const last = await server.call('list_sessions', { offset: 200 });
    expect([names(last), last.next_offset]).toEqual([range(0, 30), undefined]);
    expect(names(await server.call('list_sessions', { limit: 2, offset: 1 }))).toEqual(range(227, 229));

    const page = await server.client.listResources();
    const rest = await server.client.listResources({ cursor: page.nextCursor });
    expect([page.resources.length, rest.resources.length, rest.nextCursor]).toEqual([200, 30, undefined]);
    expect((await server.session('old').wait()).error.hint).toContain('and 218 more');
    expect((await server.call('get_health')).sessions).toBe(230);
    expect((await world.cli(['ls'])).stdout).toContain('30 older sessions left out');
    expect(JSON.parse((await world.cli(['ls', '--json'])).stdout).sessions).toHaveLength(230);
    expect(opened()).toEqual([]);

    const s = server.session('old-7');
    const replies = await Promise.all([s.run('y = 6'), s.run('y * 7')]);
    expect(replies).toMatchObject([{ cell: 7 }, { cell: 8, out: '42' }]);
    expect(opened()).toEqual([journals[7]]);
    expect((await server.call('list_sessions')).text).toMatch(/^old-7: idle/);
  });

  it('are right whether the index is stale, damaged, of a later format or missing', async () => {
    const world = watchedWorld();
    const journals = writeOldSessions(world.home, world.workspace, 3, 1);
    const index = path.join(world.home, 'index.jsonl');
    const server = await world.connect();
    const cells = async () => (await server.call('list_sessions')).sessions.map((each) => each.exec_count);
    await restart(world);
    const stale = fs.readFileSync(index, 'utf8');
    await server.session('old-1').run('1');
    await server.session('old-2').call('shutdown');

    const damaged = stale.replaceAll('"cells":4', '"cells":9');
    for (const text of [stale, damaged, stale.replace('"format":1', '"format":99'), undefined]) {
      const opened = await restart(world);
      if (text) fs.writeFileSync(index, text);
      else fs.rmSync(index);
      expect(await cells()).toEqual([4, 5]);
      expect(opened()).toEqual(text === stale ? [journals[1]] : journals.slice(0, 2));
    }
    fs.rmSync(path.dirname(journals[0]), { recursive: true });
    expect((await server.session('old-0').wait()).error.code).toBe('unknown_session');
  });

  it('are served while a start that has no index is still reading the others', async () => {
    const world = watchedWorld();
    const journals = writeOldSessions(world.home, world.workspace, 2);
    fs.appendFileSync(journals[1], '{"t":"saved","file":"SLOW"}\n'.repeat(10_000));
    fs.utimesSync(journals[0], 1, 1);
    sabotage(world, { record: 'SLOW', how: 'delay' });
    const server = await world.connect();
    expect(await server.session('old-0').call('read_history')).toMatchObject({ cells: { length: 6 } });
    expect((await server.session('old-1').info()).status).toBe('starting');
    fs.rmSync(path.join(world.root, 'sabotage.json'));
    expect(await server.session('old-1').call('read_history')).toMatchObject({ cells: { length: 6 } });
  });

  it("open from the samples of the index and of a header's copy", async () => {
    const world = watchedWorld();
    const folder = path.join(world.home, 'sessions', '02e19b4b8e');
    const journal = world.write(path.join(folder, 'journal.jsonl'), 'damaged\n');
    fs.utimesSync(journal, 1, 1);
    fs.copyFileSync(fixture('index-1.jsonl'), path.join(world.home, 'index.jsonl'));
    const listed = async () => JSON.parse((await world.cli(['ls', '--json'])).stdout).sessions;
    expect(await listed()).toMatchObject([{ name: 'sample', exec_count: 6 }]);
    await restart(world);
    fs.utimesSync(journal, 2, 2);
    fs.copyFileSync(fixture('header-2.json'), path.join(folder, 'header.json'));
    expect(await listed()).toMatchObject([{ name: 'sample', exec_count: 0 }]);
  });
});
