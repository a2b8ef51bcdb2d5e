// Fills a home through a release, with everything that it can store.
import fs from 'node:fs';
import path from 'node:path';
import { serve } from '../http.js';
import { NO_AUTOMATIC } from '../world.js';
import { ALL_TOOLS, SHOW_IMAGE } from './interface.js';

export const CRASH = 'import os; os._exit(1)';
export const KEYED = [
  'open("count", "a").write("x"); inputs["n"]',
  { inputs: { n: 7 }, idempotency_key: 'k' },
];
export const PROGRAM = { code: 'result = inputs["n"] * 2', description: 'doubles', inputs: { n: 21 } };

export function journalsIn({ home }) {
  return fs
    .readdirSync(home, { recursive: true })
    .filter((name) => name.endsWith('journal.jsonl'))
    .map((name) => path.join(home, name));
}

function journalOf(world, name) {
  const isIt = (file) => JSON.parse(fs.readFileSync(file, 'utf8').split('\n')[0]).name === name;
  return journalsIn(world).find(isIt);
}

/** Cells that end in every way, outputs of every kind, checkpoints, an undo, a fork and a saved notebook. */
async function writeWork(world, server) {
  const s = server.session('work');
  await s.run(
    'class Point:\n  def __init__(self, x): self.x = x\np = Point(1); same = p; rows = (n for n in [1])',
  );
  await s.call('checkpoint', { label: 'first' });
  await s.run(...KEYED);
  await s.run(`${SHOW_IMAGE}; display("old", display_id=True).update("new")`);
  await s.run('for n in range(300_000): print("line", n)');
  await s.run('1 / 0');
  await s.run('while True: pass', { timeout_s: 0.2 });
  await s.run('name = input("name?")');
  await s.wait({ input: 'Ada' });
  await s.start('while True: pass');
  await s.run('"never"', { wait_s: 0 });
  await s.call('interrupt');
  await s.wait({ cell: 8 });
  await s.wait({ cell: 9 });
  await s.call('run_notebook', { path: world.write('script.py', '# %%\np.x = 2\n# %%\np.x\n') });
  await s.call('checkpoint', { label: 'second' });
  await s.run('p.x = "a mistake"');
  await s.call('restore');
  await s.call('restore', { checkpoint: 'first', into: 'fork' });
  await s.call('save_notebook', { path: 'work.ipynb' });
}

/** Sessions whose next reply has something to say. */
async function writeUnfinishedBusiness(world, server, program) {
  const unread = server.session('unread');
  const gate = world.gate();
  await unread.start(`print("read")\n${gate.code}; print("not read")`);
  await world.until(async () => (await unread.call('read_history')).cells[0].output);
  await unread.wait({ wait_s: 0 });
  gate.open();
  await world.until(async () => (await unread.info()).status === 'idle');

  const visited = server.session('visited');
  await visited.run('x = 1');
  await world.cli(['reset', 'visited'], { program });

  for (const name of ['crashed', 'warned']) {
    const s = server.session(name);
    await s.run('x = 1');
    await s.call('checkpoint');
    await s.run('x = 2');
    await s.run(CRASH);
  }
  await server.session('warned').run('x');
  await server.session('cancelled').run('print("taken back")');
  await server.session('damaged').run('x = 1');
}

/** Sessions whose kernels were stopped, or whose checkpoints were dropped, by a limit. */
async function writeLimited(world, connect) {
  for (const [name, flag, status] of [
    ['hibernated', '--hibernate-s', 'hibernated'],
    ['idle', '--session-idle-s', 'stopped'],
  ]) {
    const s = (await connect([flag, '0.5'])).session(name);
    await s.run(`x = "${name}"`);
    await world.until(async () => (await s.info()).status === status);
  }
  const s = (await connect([...NO_AUTOMATIC, '--max-checkpoint-bytes', '250000'])).session('capped');
  for (const n of [1, 2, 3, 4]) {
    await s.run(`import os; n = ${n}; noise = os.urandom(100_000)`);
    await s.call('checkpoint');
  }
}

/** Leaves nothing running. Returns what the release itself said of the home. */
export async function writeHome(world, program) {
  const connect = (args) => world.connect({ program, args });
  const stop = async () => {
    await Promise.all(world.clients.splice(0).map((client) => client.close()));
    await world.cli(['stop'], { program });
    await world.until(() => world.processes().length === 0);
  };
  const config = { version: 1, 'max-output-chars': 5000, maxImages: 3, 'default-env': 'six' };
  world.write(path.join(world.home, 'config.json'), JSON.stringify(config));
  delete world.env.KERNELMUX_DEFAULT_ENV;

  const server = await connect([...ALL_TOOLS, ...NO_AUTOMATIC]);
  await writeWork(world, server);
  await writeUnfinishedBusiness(world, server, program);
  await writeLimited(world, connect);
  await server.session('ended').run('"gone"');
  const ended = await server.session('ended').call('shutdown');
  const run = await server.call('run_isolated', {
    codes: ['echo kept | tee out.txt', 'exit 3'],
    lang: 'bash',
  });
  const saved = await server.call('run_program', { ...PROGRAM, idempotency_key: 'p' });
  const { ann, bob } = await serve(world, ['--no-sandbox'], program);
  const rest = await ann.exec('x = 5; open("f.txt", "w").write("kept"); None', { entity_id: 'hers' });
  await world.cli(['token', 'revoke', 'bob'], { program });
  await stop();

  const reader = await connect([]);
  const { sessions } = await reader.call('list_sessions');
  const histories = {};
  for (const { name } of sessions) histories[name] = (await reader.session(name).call('read_history')).cells;
  await stop();
  const { entries: audit } = JSON.parse(
    (await world.cli(['audit', '--lines', '999', '--json'], { program })).stdout,
  );

  // No caller can force these two: a cancel while a reply's images are scaled, and a write cut short.
  fs.appendFileSync(journalOf(world, 'cancelled'), '{"t":"unread","cell":1}\n');
  fs.appendFileSync(journalOf(world, 'damaged'), '{"t":"cell","cel');
  return { sessions, histories, ended, run, saved, rest, ann, bob, audit };
}
