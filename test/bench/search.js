// The part of the benchmark that searches 2,000 sessions of 50 cells, while another session works.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { main } from '../../scripts/cache.js';
import { Mcp, runToEnd } from './client.js';
import { median, row, timed } from './measure.js';

const [SESSIONS, CELLS, LIMIT_MS, QUIET_SAMPLES] = [2000, 50, 1000, 200];
const codeOf = (cell) => `# Step ${cell}: weigh each region by its share
part_${cell} = frame[frame["units"] > ${cell}].assign(share=lambda rows: rows["units"] / rows["units"].sum())
summary = part_${cell}.groupby("region").agg({"units": "sum", "share": "mean"}).sort_values("units")
summary.head()`;

/** The journal of a real analysis with a note, a table and a checkpoint for each cell. */
async function journalOf(server, home) {
  const run = (code, note) =>
    server.call('execute', { session: 'sample', code, note }, /\[cell \d+(, .+)?\]$/);
  await run(
    'import pandas as pd\nframe = pd.DataFrame({"region": list("abcde") * 40, "units": range(200)})',
    'TOPIC',
  );
  for (let cell = 2; cell <= CELLS; cell++) await run(codeOf(cell), `What the units above ${cell} show`);
  await server.call('shutdown', { session: 'sample' });
  const [id] = fs.readdirSync(path.join(home, 'sessions'));
  const text = fs.readFileSync(path.join(home, 'sessions', id, 'journal.jsonl'), 'utf8');
  fs.rmSync(path.join(home, 'sessions', id), { recursive: true });
  return { id, text };
}

/** Every second one has ended. */
function writeCopies(home, sample) {
  for (let index = 0; index < SESSIONS; index++) {
    const id = `a${String(index).padStart(9, '0')}`;
    const folder = path.join(home, 'sessions', id);
    const text = sample.text
      .replaceAll(sample.id, id)
      .replace('"sample"', `"old-${index}"`)
      .replace('TOPIC', `Topic ${index}.`);
    fs.mkdirSync(folder);
    fs.writeFileSync(
      path.join(folder, 'journal.jsonl'),
      index % 2 ? text : text.replace('"why":"shutdown"', '"why":"stopped"'),
    );
    if (index % 2) fs.writeFileSync(path.join(folder, 'ended'), '');
  }
}

export async function searchOfSessions({ env, cwd }, root) {
  const home = path.join(root, 'home-to-search');
  const options = { env: { ...env, KERNELMUX_HOME: home }, cwd };
  const withServers = async (work) => {
    const servers = [
      await Mcp.open(process.execPath, [main], options),
      await Mcp.open(process.execPath, [main], options),
    ];
    try {
      return await work(...servers);
    } finally {
      await Promise.all(servers.map((server) => server.close()));
      await runToEnd(process.execPath, [main, 'stop'], options);
    }
  };
  fs.rmSync(home, { recursive: true, force: true });
  const sample = await withServers((server) => journalOf(server, home));
  writeCopies(home, sample);
  // The first start in this home makes its index.
  await withServers(async (server) => {
    const isStarting = async (offset) =>
      (await server.call('list_sessions', { offset })).sessions.some(({ status }) => status === 'starting');
    for (let offset = 0; offset < SESSIONS / 2; offset += 200) while (await isStarting(offset));
  });

  await withServers(async (server, other) => {
    const sum = () => timed(() => other.call('execute', { session: 'other', code: '1+1' }, /^2\n/));
    const search = (text, total) =>
      timed(async () => {
        const found = await server.call('list_sessions', { search: text });
        if (found.total !== total) throw new Error(`${found.total} sessions have ${text}, and not ${total}`);
      });
    await sum();
    await sleep(3000);
    const first = await search('topic 1001.', 1);
    const [quiet, beside, later, everywhere] = [[], [], [], []];
    while (quiet.length < QUIET_SAMPLES) quiet.push(await sleep(5).then(sum));
    let isOver = false;
    const searching = async () => {
      for (let round = 0; round < 10; round++) {
        later.push(await search(`topic ${round * 101}.`, 1));
        everywhere.push(await search('groupby', SESSIONS));
      }
    };
    const probe = async () => {
      while (!isOver) beside.push(await sleep(5).then(sum));
    };
    await Promise.all([searching().finally(() => (isOver = true)), probe()]);
    const kB = Math.round(sample.text.length / 1000);
    row(
      `A search of 2,000 sessions of 50 cells (${kB} kB each): the first`,
      'ms',
      first,
      'limit',
      LIMIT_MS,
      1,
    );
    row('Later ones, for what one session has (ratio of p99)', 'ms', later, 'limit', LIMIT_MS, 1, (all) =>
      Math.max(...all),
    );
    row('Later ones, for what all have (ratio of p99)', 'ms', everywhere, 'limit', LIMIT_MS, 1, (all) =>
      Math.max(...all),
    );
    row('Slowest `1+1` beside those', 'ms', Math.max(...beside), 'a quiet one', median(quiet), 20);
  });
  fs.rmSync(home, { recursive: true });
}
