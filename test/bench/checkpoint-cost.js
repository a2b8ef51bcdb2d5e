// Whether a checkpoint's cost follows the cell, and a recovery's the number of variables.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { interleaved, median, row, timed } from './measure.js';

const FRAME = `import numpy as np, pandas as pd, matplotlib.pyplot as plt
df = pd.DataFrame(np.random.rand(12_500_000, 10), columns=list("abcdefghij"))`;
/** Five rounds of these are the analysis. Four of them read the large frame. */
const ANALYSIS = (round) => [
  `sample = df.head(${20_000 + round}).copy()`,
  'sample["ratio"] = sample.a / (sample.b + 1)',
  'sample["band"] = pd.cut(sample.c, 5)',
  'means = sample.groupby("band", observed=True).ratio.mean()\nmeans',
  `def score(row): return row.a * ${round + 2} - row.d`,
  'top = sample.head(500).apply(score, axis=1).nlargest(5)',
  'overall = df.a.mean()',
  'slope, offset = np.polyfit(df.a.head(20_000), sample.ratio.head(20_000), 1)',
  'ax = means.plot.bar()',
  'print(df.shape, round(slope, 2))',
];
const TICK_MS = 10;

/** With that of the children that it has waited for, as it does for a checkpoint's fork. */
function cpuWithForksMs(pid) {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + ticks * TICK_MS, 0);
}

async function sessionOf(server, session) {
  const run = (code) => server.call('execute', { session, code, wait_s: 110 }, /\[cell \d+(, [\d.]+ s)?\]/);
  await run('1');
  const { pid } = (await server.call('list_sessions', {})).sessions.find(({ name }) => name === session);
  const call = (tool, args, expected) => server.call(tool, { session, ...args }, expected);
  const cpuOf = async (work) => {
    const before = cpuWithForksMs(pid);
    await work();
    return cpuWithForksMs(pid) - before;
  };
  return { run, call, cpuOf, save: () => call('checkpoint', { wait_s: 110 }, /^Saved/) };
}

/** Each of the cells sets `step` to its place. Returns how many of them a restore really takes back. */
async function undoable({ call }, cells) {
  let undone = 0;
  for (const [place, { cell }] of [...cells.entries()].reverse()) {
    const { ok } = await call('restore', { checkpoint: String(cell - 1), wait_s: 110 });
    const { variable } = await call('inspect', { name: 'step' });
    if (ok && variable.preview === String(place - 1)) undone += 1;
  }
  return undone;
}

async function besideGigabyte(server, mode) {
  const s = await sessionOf(server, 'cost');
  await s.run(`${FRAME}\nstep = -1`);
  await s.save();
  const [full, small] = [[], []];
  for (let round = 0; round < 3; round++) {
    full.push(await s.cpuOf(s.save));
    const cells = async () => {
      for (let i = 0; i < 10; i++) {
        const { cell } = await s.run(`small = [${round}, ${i}]`);
        await sleep(600);
        await s.call('read_history', { cell }, /checkpoint/);
      }
    };
    small.push((await s.cpuOf(cells)) / 10);
  }
  row(
    `A small cell and its checkpoint beside 1 GB, ${mode}`,
    'ms of CPU',
    median(small),
    'a full one',
    median(full),
    0.05,
  );

  const paced = [];
  for (const [place, code] of [0, 1, 2, 3, 4].flatMap(ANALYSIS).entries()) {
    const [reply] = await Promise.all([s.run(`step = ${place}\n${code}`), sleep(1000)]);
    paced.push(reply);
  }
  row(
    `Cells at one a second beside 1 GB that cannot be undone alone, ${mode}`,
    'cells',
    50 - (await undoable(s, paced)),
    'all',
    50,
    0,
  );
  await s.call('shutdown');
}

async function sentTogether(server, mode) {
  const s = await sessionOf(server, 'together');
  await s.run('import pandas as pd; rows, step = [], -1');
  const codes = Array.from({ length: 30 }, (_, place) => `step = ${place}; rows.append(pd.Series([step]))`);
  const cells = await Promise.all(codes.map(s.run));
  row(
    `Cells sent together that cannot be undone alone, ${mode}`,
    'cells',
    30 - (await undoable(s, cells)),
    'all',
    30,
    0,
  );
  await s.call('shutdown');
}

async function withManyVariables(server) {
  const filled = async (count) => {
    const s = await sessionOf(server, `many${count}`);
    await s.run(`globals().update({f"v{n}": [n] if n % 2 else n for n in range(${count})})`);
    await s.save();
    return s;
  };
  const recovery = (count) => async () => {
    const s = await filled(count);
    await s.call('execute', { code: 'import os; os._exit(1)' }, /died/);
    await sleep(700);
    const ms = await timed(() => s.call('execute', { code: `v${count - 1}`, wait_s: 110 }, /^\[\d+\]/));
    await s.call('shutdown');
    return (ms * 1000) / count;
  };
  const { few, many } = await interleaved({ few: recovery(1000), many: recovery(10_000) }, 5);
  row('Recovering 10,000 variables', 'µs each', many, '1,000', few, 1.3);

  const cellMs = async (count) => {
    const s = await filled(count);
    const cells = (amount) => interleaved({ cell: () => s.run('v0 = 1 + v0') }, amount);
    await cells(20);
    const ms = (await s.cpuOf(() => cells(500))) / 500;
    await s.call('shutdown');
    return ms;
  };
  row(
    'A cell beside 100,000 variables',
    'ms of CPU',
    await cellMs(100_000),
    '3,000',
    await cellMs(3000),
    1.3,
  );
}

export async function costOfCheckpoints(open) {
  for (const [mode, ...args] of [['forked'], ['not forked', '--no-fork']]) {
    const server = await open(...args);
    await besideGigabyte(server, mode);
    await sentTogether(server, mode);
    if (args.length === 0) await withManyVariables(server);
    await server.close();
  }
}
