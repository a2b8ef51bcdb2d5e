// The faults of test/full/faults.test.js. Each resolves when it is over.
import { setTimeout as sleep } from 'node:timers/promises';
import { kill, limitFiles } from './processes.js';

/** `ping` resolves once a supervisor serves. */
export function faultsIn(world, relays, ping) {
  const pidsWhere = (wanted) => () =>
    world
      .processes()
      .filter(wanted)
      .map(({ pid }) => pid);
  const relay = pidsWhere(({ pid }) => relays.includes(pid));
  const supervisor = () => world.supervisors();
  const kernel = pidsWhere(({ command }) => command.includes('launch.py')); // Shims, spares and fork servers too.
  const worker = pidsWhere(({ command }) => command.includes('worker.js'));
  const oneOf = async (find, pick) => {
    const pids = await world.until(() => ((found) => found.length > 0 && found)(find()));
    return pids[pick % pids.length];
  };
  const killing = (find) => async (pick) => kill(await oneOf(find, pick));
  const freezing = (find) => async (pick) => {
    const pid = await oneOf(find, pick);
    kill(pid, 'SIGSTOP');
    await sleep(pick * 25);
    kill(pid, 'SIGCONT');
  };
  const limit = (pid, bytes) => {
    try {
      limitFiles(pid, bytes);
    } catch {
      // It has ended meanwhile.
    }
  };
  const fillingDisk = (thenKill) => async (pick) => {
    const pid = await oneOf(supervisor, pick);
    for (const each of [pid, ...(pick % 2 ? kernel() : [])]) limit(each, 'in place');
    await sleep(pick * 15);
    if (thenKill) kill(pid);
    // What it started meanwhile has inherited the limit.
    for (const each of new Set([pid, ...kernel(), ...worker()])) limit(each, 'unlimited');
    for (const each of kernel()) limit(each, 'unlimited');
    // Until the journal has caught up, the kernel has the only record, and losing it too would lose that.
    await (thenKill ? world.until(() => !supervisor().includes(pid)).then(ping) : sleep(1000));
  };
  return {
    'kill relay': killing(relay),
    'kill supervisor': killing(supervisor),
    'kill kernel': killing(kernel),
    'freeze supervisor': freezing(supervisor),
    'freeze kernel': freezing(kernel),
    'full disk': fillingDisk(false),
    'full disk, then kill supervisor': fillingDisk(true),
  };
}
