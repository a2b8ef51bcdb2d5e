// The part of the benchmark that compares a start in a home of 2,000 old sessions with one in a home of 20.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { main } from '../../scripts/cache.js';
import { writeOldSessions } from '../support/old-sessions.js';
import { Mcp, runToEnd } from './client.js';
import { interleaved, row, timed } from './measure.js';

/** Long enough for the last supervisor to be gone. */
const REST_MS = 300;

export async function withOldSessions({ env, cwd }, root) {
  const homeOf = (amount) => path.join(root, `home-of-${amount}`);
  const start = async (amount, whileUp) => {
    const options = { env: { ...env, KERNELMUX_HOME: homeOf(amount) }, cwd };
    let server;
    try {
      const ms = await timed(async () => (server = await Mcp.open(process.execPath, [main], options)));
      const { total } = await server.call('list_sessions', { limit: 1 }, /^old-\d+: /);
      if (total !== amount) throw new Error(`${total} of ${amount} sessions are listed`);
      await whileUp?.(server);
      return ms;
    } finally {
      await server?.close();
      await runToEnd(process.execPath, [main, 'stop'], options);
      await sleep(REST_MS);
    }
  };

  for (const amount of [20, 2000]) {
    fs.rmSync(homeOf(amount), { recursive: true, force: true });
    writeOldSessions(homeOf(amount), fs.realpathSync(cwd), amount);
  }
  await start(20);
  // Only the first start has no index, and it goes on reading journals after it has answered.
  const unindexed = await start(2000, async (server) => {
    const oldest = () => server.call('list_sessions', { offset: 1800 });
    while ((await oldest()).sessions.some(({ status }) => status === 'starting'));
  });
  const starts = await interleaved({ many: () => start(2000), few: () => start(20) }, 20);
  row('Spawn to `tools/list`, 2,000 old sessions', 'ms', starts.many, '20 old sessions', starts.few, 1.3);
  row('The same with no index', 'ms', unindexed, '', undefined);
  await start(2000, async (server) => {
    const reply = await server.request('tools/call', { name: 'list_sessions', arguments: {} });
    row('`list_sessions` of 2,000 old sessions', 'kB', JSON.stringify(reply).length / 1000, '', undefined);
  });
  for (const amount of [20, 2000]) fs.rmSync(homeOf(amount), { recursive: true });
}
