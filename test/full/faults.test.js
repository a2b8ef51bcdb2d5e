// Three clients share three sessions and two kernels while faults strike at random. FAULTS and SEED set the run.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { faultsIn } from '../support/faults.js';
import { codeCells, newWorld } from '../support/world.js';

const faults = Number(process.env.FAULTS ?? 28);
const seed = Number(process.env.SEED ?? 1);
const pauseMs = Number(process.env.PAUSE_MS ?? 1500);
const CLIENTS = 3;
const SESSIONS = ['s0', 's1', 's2'];
/** How a reply says that variables went back to an earlier state, or are gone. */
const TELLS_OF_LOSS = /are lost|stale_variables|lack the changes|restored the variables|with no variables/;
const HEAVY = [
  'for line in range(5000): print("." * 200, file=sys.stderr)',
  'display({"text/html": "<div>" * 20_000}, raw=True)',
  'display({"application/json": list(range(200_000))}, raw=True)',
];

/**
 * The variable `trail` lists the cells that made the session's state. Each cell leaves a folder named for itself and
 * the one before, which needs no room on the disk, and prints whether its client's last cell is in the trail.
 */
const cellFor = (marks, tag, expected, n) => `import sys, tempfile, time
trail = globals().get("trail", ["start"]) + ["${tag}"]; tempfile.mkdtemp("", f"${tag}-{trail[-2]}-", "${marks}")
time.sleep(${(n % 4) * 0.03}); print("${tag}", "${expected}" in trail, len(trail))
${n % 23 === 7 ? HEAVY[n % HEAVY.length] : ''}`;

it(
  `answers every call, runs no cell twice and gives no stale value unannounced, through ${faults} faults`,
  { timeout: 240_000 + faults * 8000 },
  async () => {
    const world = newWorld();
    const marks = world.folder('marks');
    const connect = () => world.connect({ args: ['--max-kernels', '2', '--checkpoint-idle-s', '0.05'] });
    const [relays, acknowledged, stale, seen] = [[], [], [], {}];
    const count = (kind) => (seen[kind] = (seen[kind] ?? 0) + 1);
    let over = false;
    onTestFinished(() => (over = true));

    /** `view` is what this connection believes of the session: its last cell there, unless it was told otherwise. */
    async function step(server, session, view, tag, n) {
      const call = async (tool, args) => {
        const reply = await server.call(tool, { session, ...args }, { timeout: 120_000 });
        count(`${tool}: ${reply.status ?? reply.error.code}`);
        if (reply.warning?.includes('woke from hibernation')) count('woke');
        expect(['internal_error', 'session_set_aside']).not.toContain(reply.error?.code);
        view.told ||= TELLS_OF_LOSS.test(reply.text) || tool === 'restore';
        return reply;
      };
      if (n % 11 === 5) return call('checkpoint', { wait_s: 5 });
      if (n % 22 === 17) return call('restore', { wait_s: 45 });
      const code = cellFor(marks, tag, view.last, n);
      const send = () => call('execute', { code, idempotency_key: tag, wait_s: n % 5 === 0 ? 0 : 45 });
      let reply = await send();
      while (reply.error?.code === 'supervisor_restarted') reply = await send();
      if (!reply.cell) return;
      const printed = reply.outputs.find(({ type, cell }) => type === 'stdout' && !cell)?.text;
      const [, hasLast, length] = new RegExp(`^${tag} (True|False) (\\d+)\\n`).exec(printed) ?? [];
      acknowledged.push({ session, tag, cell: reply.cell, status: reply.status, length });
      if (reply.status !== 'ok' || !hasLast) return;
      if (hasLast === 'False') view.told ? count('told of a loss') : stale.push(`${tag} lacked ${view.last}`);
      Object.assign(view, { last: tag, told: TELLS_OF_LOSS.test(reply.text) });
    }

    async function work(client) {
      for (let server, views, n = 0; !over; n++) {
        try {
          if (!server) [server, views] = [await connect(), SESSIONS.map(() => ({ last: 'start' }))];
          relays[client] = server.pid;
          // The third session is wanted now and then, and makes another hibernate.
          const index = n % 40 === 39 ? 2 : (client + n) % 2;
          await step(server, SESSIONS[index], views[index], `w${client}n${n}`, n);
          await sleep((n % 7) * 30);
        } catch (error) {
          // The one excuse for no answer is that this client's own relay was killed. Its opening may be refused.
          expect(error.message).toMatch(/Connection closed|Not connected|EPIPE|supervisor_restarted/);
          server = undefined;
        }
      }
    }

    const first = await connect();
    for (const name of SESSIONS) await first.session(name).run('pass');
    // A relay that has lost several supervisors in a row answers with an error, and does not repeat the ping.
    const ping = () => world.until(() => first.client.ping().catch(() => false));
    const kinds = faultsIn(world, relays, ping);
    const plan = fc.sample(
      fc.noBias(
        fc.record({ kind: fc.constantFrom(...Object.keys(kinds)), pause: fc.nat(pauseMs), pick: fc.nat(99) }),
      ),
      { seed, numRuns: faults },
    );
    const clients = Array.from({ length: CLIENTS }, (_, client) => work(client));
    const working = Promise.all(clients).finally(() => (over = true));
    for (const { kind, pause, pick } of plan) {
      await Promise.race([sleep(pause), working]);
      await kinds[kind](pick);
      count(kind);
    }
    over = true;
    await working;

    const server = await connect();
    const notebooks = {};
    for (const name of SESSIONS) {
      const s = server.session(name);
      await world.until(async () => !['busy', 'starting'].includes((await s.info()).status));
      notebooks[name] = codeCells((await s.call('shutdown')).notebook);
    }
    const runs = fs.readdirSync(marks).map((name) => name.split('-'));
    const before = new Map(runs);
    const lengths = new Map([['start', 1]]);
    const lengthAt = (tag) => lengths.get(tag) ?? lengths.set(tag, lengthAt(before.get(tag)) + 1).get(tag);
    const tagOf = (cell) => /\["(w\d+n\d+)"\]/.exec(cell?.source)?.[1];
    const tagsWith = (status) =>
      Object.values(notebooks)
        .flat()
        .flatMap((cell) => (cell.metadata.kernelmux.status === status && tagOf(cell)) || []);
    console.log(JSON.stringify({ seed, acknowledged: acknowledged.length, ran: runs.length, ...seen }));

    const faulty = {
      ranTwice: runs.length - before.size,
      staleUnannounced: stale,
      okButNeverRan: tagsWith('ok').filter((tag) => !before.has(tag)),
      skippedButRan: tagsWith('skipped').filter((tag) => before.has(tag)),
      neverEnded: [...tagsWith('running'), ...tagsWith('queued')],
      missingFromNotebook: acknowledged.filter(
        ({ session, tag, cell }) =>
          before.has(tag) && tagOf(notebooks[session].find((each) => each.id === `cell-${cell}`)) !== tag,
      ),
      wrongValue: acknowledged.filter(({ tag, length }) => length && Number(length) !== lengthAt(tag)),
    };
    expect(faulty).toEqual({
      ...Object.fromEntries(Object.keys(faulty).map((key) => [key, []])),
      ranTwice: 0,
    });
    expect(acknowledged.filter(({ length }) => length).length).toBeGreaterThan(faults);
  },
);
