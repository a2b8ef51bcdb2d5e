// Kills relays, supervisors and kernels at random under load. FAULTS and SEED set the run.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { kill } from '../support/processes.js';
import { codeCells, newWorld } from '../support/world.js';

const faults = Number(process.env.FAULTS ?? 24);
const seed = Number(process.env.SEED ?? 1);
const WORKERS = 3;

it(
  `answers every call, keeps every cell and runs none twice through ${faults} faults`,
  { timeout: 120_000 + faults * 5000 },
  async () => {
    const world = newWorld();
    const ranFile = path.join(world.root, 'ran');
    const relays = [];
    const acknowledged = [];
    const answers = {};
    let over = false;

    async function work(worker) {
      for (let server, n = 0; !over; n++) {
        const tag = `w${worker}n${n}`;
        const session = `s${(worker + n) % 2}`;
        const code = `import time\nwith open("${ranFile}", "a") as f: f.write("${tag}\\n")\ntime.sleep(${(n % 4) * 0.03}); print("${tag}")`;
        try {
          server ??= await world.connect();
          relays[worker] = server.pid;
          const send = () =>
            server
              .session(session)
              .run(code, { idempotency_key: tag, wait_s: n % 5 === 0 ? 0 : 45 }, { timeout: 60_000 });
          const count = (reply) => {
            const kind = reply.status ?? reply.error.code;
            answers[kind] = (answers[kind] ?? 0) + 1;
            return reply;
          };
          let reply = count(await send());
          while (reply.error?.code === 'supervisor_restarted') reply = count(await send());
          if (reply.cell)
            acknowledged.push({
              session,
              tag,
              cell: reply.cell,
              status: reply.status,
              own: reply.outputs.filter((output) => !output.cell),
            });
        } catch (error) {
          // The one excuse for no answer is that this client's own relay was killed.
          expect(error.message).toMatch(/Connection closed|Not connected|EPIPE/);
          server = undefined;
        }
      }
    }

    const targets = {
      relay: () => relays.filter((pid) => world.processes().some((process) => process.pid === pid)),
      supervisor: () => world.supervisors(),
      kernel: () =>
        world
          .processes()
          .filter(({ command }) => command.includes('launch.py'))
          .map(({ pid }) => pid), // Shims, spares and fork servers too.
    };
    const plan = fc.sample(
      fc.noBias(
        fc.record({ kind: fc.constantFrom(...Object.keys(targets)), pause: fc.nat(2000), pick: fc.nat(99) }),
      ),
      { seed, numRuns: faults },
    );
    const working = Promise.all(Array.from({ length: WORKERS }, (_, worker) => work(worker))).finally(
      () => (over = true),
    );
    const killed = {};
    for (const { kind, pause, pick } of plan) {
      await Promise.race([sleep(pause), working]);
      const pids = await world.until(() => ((found) => found.length > 0 && found)(targets[kind]()));
      kill(pids[pick % pids.length]);
      killed[kind] = (killed[kind] ?? 0) + 1;
    }
    over = true;
    await working;

    const server = await world.connect();
    const notebooks = {};
    for (const name of ['s0', 's1']) {
      await server.session(name).run('pass');
      await world.until(async () => (await server.session(name).info()).status !== 'busy');
      notebooks[name] = codeCells((await server.session(name).call('shutdown')).notebook);
    }
    const ran = fs.readFileSync(ranFile, 'utf8').trim().split('\n');
    const cells = Object.values(notebooks).flat();
    const tagOf = (cell) => /w\d+n\d+/.exec(cell.source)?.[0];
    const tagsWith = (status) =>
      cells.filter((cell) => cell.metadata.kernelmux.status === status && tagOf(cell)).map(tagOf);
    console.log(
      JSON.stringify({ seed, killed, answers, acknowledged: acknowledged.length, ran: ran.length }),
    );

    expect(ran.length - new Set(ran).size, 'cells that ran twice').toBe(0);
    expect(
      tagsWith('ok').filter((tag) => !ran.includes(tag)),
      'said to be ok, but never ran',
    ).toEqual([]);
    expect(
      tagsWith('skipped').filter((tag) => ran.includes(tag)),
      'said to be skipped, but ran',
    ).toEqual([]);
    expect([...tagsWith('running'), ...tagsWith('queued')], 'never ended').toEqual([]);
    for (const { session, tag, cell, status, own } of acknowledged) {
      expect(tagOf(notebooks[session][cell - 1])).toBe(tag);
      if (status === 'ok')
        expect([own, notebooks[session][cell - 1].outputs]).toMatchObject([
          [{ text: `${tag}\n` }],
          [{ text: `${tag}\n` }],
        ]);
    }
    expect(answers.ok).toBeGreaterThan(faults);
  },
);
