// Beside each heavy input: another session's slowest `1+1`, and the supervisor's peak memory.
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { cache, main, programIn } from '../../scripts/cache.js';
import { HEAVY } from '../support/workers.js';
import { Mcp, runToEnd } from './client.js';
import { median, row, timed } from './measure.js';

const TARGET = { ratio: 20, megabytes: 300 };
const QUIET_SAMPLES = 200;
const PAUSE_MS = 5;
/** The notebook is written after the reply, and that is part of an input's cost. */
const AFTER_MS = 1500;

const root = path.join(os.tmpdir(), `kernelmux-bench-${process.pid}`);
const [home, cwd] = ['home', 'work'].map((name) => path.join(root, name));
const env = {
  HOME: root,
  PATH: `${path.dirname(programIn('tools', 'uv'))}:/usr/bin:/bin`,
  KERNELMUX_HOME: home,
  KERNELMUX_DEFAULT_ENV: path.join(cache, 'envs', 'data'),
};
const open = () => Mcp.open(process.execPath, [main, '--toolsets', 'core,notebook,files'], { env, cwd });
const stop = () => runToEnd(process.execPath, [main, 'stop'], { env });
const execute = (client, code, expected) =>
  client.call('execute', { session: 'heavy', code, wait_s: 110 }, expected);

/** `prepare` is a cell that is run before the measuring begins. */
const cell = (code, expected = ENDED, prepare = undefined) => ({
  prepare,
  work: (client) => execute(client, code, expected),
});
const ENDED = /\[cell 2(, .+)?\]$/;
const FILES = 'os.mkdir(folder)\nfor i in range(100_000): open(f"{folder}/{i}.txt", "w").close()';
// The first heatmap and the first JSON are just within the kernel's bound on a display, and so cost the supervisor most.
const LARGE_NOTEBOOK = `import json
output = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "A" * 2_400_000}}
with open("large.ipynb", "w") as file: json.dump({"nbformat": 4, "cells": [{"cell_type": "code", "source": "pass", "outputs": [output]}] * 100}, file)`;
const INPUTS = {
  'A table cell of 2,000,000,000 columns': cell(HEAVY.colspan, /could not be shown/),
  '100,000 nested `<div>`': cell(HEAVY.nested),
  'A table of 4,000 rows, as HTML': cell(HEAVY.table, /3999/, 'import pandas'),
  'An SVG of 1,500 blurred rectangles': cell(`SVG(${HEAVY.blurred})`, /not attached/),
  'A PNG of 2,000 × 2,000 pixels of noise': cell(
    'Image(file.getvalue())',
    /<image>/,
    'import io, PIL.Image; file = io.BytesIO(); PIL.Image.frombytes("RGB", (2000, 2000), os.urandom(12_000_000)).save(file, "PNG")',
  ),
  ...Object.fromEntries(
    [800, 3000].map((side) => [
      `A Plotly heatmap of ${side.toLocaleString('en-US')} × ${side.toLocaleString('en-US')}`,
      cell(
        'figure',
        /\[cell 2[\],]/,
        `import numpy, plotly.graph_objects as go; figure = go.Figure(go.Heatmap(z=numpy.random.rand(${side}, ${side})))`,
      ),
    ]),
  ),
  ...Object.fromEntries(
    [7, 200].map((megabytes) => [
      `JSON of ${megabytes} MB`,
      cell(
        'JSON(rows)',
        undefined,
        `rows = [{"id": i, "text": "x" * 80} for i in range(${megabytes * 10_000})]`,
      ),
    ]),
  ),
  'A display of 5 MB of carriage returns': cell('display({"text/plain": "x\\r" * 2_500_000}, raw=True)'),
  'Twenty displays of 5 MB of text': cell(
    'for i in range(20): display({"text/plain": "text\\n" * 1_000_000}, raw=True)',
  ),
  'Twenty displays of 15 MB of data': cell(
    'for i in range(20): display({"text/plain": "data", "text/csv": "1234," * 3_000_000}, raw=True)',
  ),
  'An exception message of 100 MB': cell('raise ValueError("x" * 100_000_000)', /ValueError/),
  'A cell that writes 100,000 files': cell(`folder = "written"\n${FILES}`, /files changed/),
  '`list_files` of 100,000 entries': {
    prepare: `folder = "listed"\n${FILES}`,
    work: (client) =>
      client.call('list_files', { session: 'heavy', path: 'listed', offset: 90_000 }, /of 100000 entries/),
  },
  'A request of 140 MB': {
    // In pieces, since building it whole would hold up this process's own probe.
    work: async ({ child: { stdin, stdout } }) => {
      const [piece, answered] = [Buffer.alloc(1e6, 'x'), once(stdout, 'data')];
      stdin.write('{"jsonrpc":"2.0","method":"ping","params":{"a":"');
      for (let sent = 0; sent < 140; sent += 1) await new Promise((resolve) => stdin.write(piece, resolve));
      stdin.write('"},"id":"large"}\n');
      if (!String(await answered).includes('limit_exceeded')) throw new Error('It was not refused');
    },
  },
  '`run_notebook` of 240 MB': {
    prepare: LARGE_NOTEBOOK,
    work: (client) =>
      client.call('run_notebook', { session: 'heavy', path: 'large.ipynb', cells: '1' }, /\[cell \d+/),
  },
  '`edit_notebook` of 240 MB': {
    prepare: LARGE_NOTEBOOK,
    work: (client) =>
      client.call(
        'edit_notebook',
        { path: 'large.ipynb', edits: [{ action: 'insert', after: 'start', source: '1' }] },
        /^Edited/,
      ),
  },
};

function peakMb() {
  const folder = path.join(home, 'supervisor');
  const { pid } = JSON.parse(
    fs.readFileSync(path.join(folder, fs.readdirSync(folder).find(Number), 'claim.json')),
  );
  return (/^VmHWM:\s+(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1] * 1024) / 1e6;
}

/** Each input has a supervisor and a home of its own, so that the peak is its own too. */
async function measure(name, { prepare = '', work }) {
  fs.mkdirSync(cwd, { recursive: true });
  const [heavy, other] = [await open(), await open()];
  try {
    const sum = async () => {
      await sleep(PAUSE_MS);
      return timed(() => other.call('execute', { session: 'other', code: '1+1' }, /^2\n/));
    };
    await execute(heavy, `import os\nfrom IPython.display import *\n${prepare}`, /\[cell 1(, .+)?\]$/);
    await sum();
    await sleep(3000);
    const [quiet, beside] = [[], []];
    while (quiet.length < QUIET_SAMPLES) quiet.push(await sum());
    let isOver = false;
    const probe = async () => {
      while (!isOver) beside.push(await sum());
    };
    await Promise.all([
      work(heavy)
        .then(() => sleep(AFTER_MS))
        .finally(() => (isOver = true)),
      probe(),
    ]);
    row(
      `${name}: slowest \`1+1\` beside it`,
      'ms',
      Math.max(...beside),
      'a quiet one',
      median(quiet),
      TARGET.ratio,
    );
    row(`${name}: the supervisor's peak`, 'MB', peakMb(), 'limit', TARGET.megabytes, 1);
  } finally {
    await Promise.all([heavy.close(), other.close()]);
    await stop();
    fs.rmSync(root, { recursive: true, force: true });
  }
}

/** `ONLY=JSON` keeps the inputs whose names have that word. */
export async function besideHeavyInputs() {
  for (const [name, input] of Object.entries(INPUTS))
    if (name.includes(process.env.ONLY ?? '')) await measure(name, input);
}
