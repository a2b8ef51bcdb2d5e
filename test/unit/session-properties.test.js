// Two models and a person act at random on sessions whose kernels print, fail and crash at random.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { finishedSince } from '../../src/sessions/checkpoints/timeline.ts';
import { Rig } from '../support/fake-kernel.js';

const SEEDED = { seed: 20_261_225, numRuns: 80 };
const CALLERS = ['a', 'b', 'person'];
const CALLS = ['execute', 'execute', 'execute', 'run_notebook', 'wait', 'wait', 'inspect'];
const CONTROLS = ['interrupt', 'reset', 'checkpoint', 'checkpoint', 'restore'];
const KERNEL_ACTS = ['print', 'print', 'print', 'finish', 'finish', 'finish', 'finish', 'raise', 'crash'];

const scripts = (sessions, acts) =>
  fc.array(
    fc.record({
      act: fc.constantFrom(...acts),
      who: fc.constantFrom(...CALLERS),
      session: fc.constantFrom(...sessions),
      // The next step may come before this one has had its effects.
      settles: fc.boolean(),
    }),
    { maxLength: 40, size: 'max' },
  );

/** Plays a script and lets every cell end. Then `check` gets what was printed, and each caller's replies. */
async function play(flags, script, check) {
  const rig = new Rig(flags);
  const replies = { a: [], b: [], person: [] };
  const connections = Object.fromEntries(
    CALLERS.map((who) => [who, rig.connect(who, who === 'person' ? who : 'model')]),
  );
  const call = async (who, tool, input) => {
    const reply = await connections[who](tool, input);
    replies[who].push(reply);
    return reply;
  };
  const [printed, calls] = [[], []];
  try {
    for (const { act, who, session, settles } of script) {
      const kernel = rig.kernel(session);
      if (act === 'crash') kernel?.kill();
      else if (!KERNEL_ACTS.includes(act)) {
        const wait_s = act === 'checkpoint' || act === 'restore' ? 60 : 0;
        calls.push(call(who, act, { session, path: rig.notebook(3), wait_s }));
        if (settles && wait_s === 0 && act !== 'inspect') await calls.at(-1);
      } else if (kernel?.running && act === 'print') {
        printed.push({ cell: kernel.running.cell, text: `<${printed.length}>` });
        kernel.print(`${printed.at(-1).text}\n`);
      } else if (kernel?.running) kernel.finish(act === 'raise' ? 'ValueError' : undefined);
      if (settles) await rig.settle();
    }
    for (let round = 0; round < 200 && !rig.sessions.opened().every(({ isIdle }) => isIdle); round++) {
      for (const kernel of rig.kernels) if (kernel.running) kernel.finish();
      await rig.settle();
    }
    expect(rig.sessions.opened().filter(({ isIdle }) => !isIdle)).toEqual([]);
    await Promise.all(calls);
    await check({ rig, printed, replies, call });
  } finally {
    await rig.end();
  }
}

const forAll = (sessions, flags, check) =>
  fc.assert(
    fc.asyncProperty(scripts(sessions, [...CALLS, ...CONTROLS, ...KERNEL_ACTS]), (script) =>
      play(flags, [{ act: 'execute', who: 'a', session: 'main', settles: true }, ...script], check),
    ),
    SEEDED,
  );

it('sends each cell at most once and in order, ends them all, and keeps to the kernel limit', () =>
  forAll(['main', 'second', 'third'], { 'max-kernels': '2' }, ({ rig }) => {
    expect(rig.peakKernels).toBeLessThanOrEqual(2);
    for (const { header, history } of rig.sessions.opened()) {
      const { cells, lastNumber, plans } = history.state;
      const begun = [...cells.values()].filter(({ startedAt }) => startedAt).map(({ number }) => number);
      const sent = rig.sent.filter(({ session }) => session === header.name).map(({ cell }) => cell);
      expect(sent).toEqual(begun.sort((a, b) => a - b));
      const isHeld = (number) =>
        cells.some(
          ({ spec: { batch } }) => batch && batch.first < number && number < batch.first + batch.size,
        );
      const gaps = Array.from({ length: lastNumber }, (_, index) => index + 1).filter(
        (each) => !cells.has(each),
      );
      expect([gaps.filter((each) => !isHeld(each)), plans]).toEqual([[], []]);
      expect(cells.every(({ outcome }) => outcome)).toBe(true);
    }
  }));

it('runs each cell on the variables that the timeline says, and reads the same state from the journal', () =>
  forAll(['main'], {}, ({ rig }) => {
    const { state } = rig.session().history;
    for (const { cell, saw } of rig.sent) {
      const before = { ...state.timeline, now: state.timeline.bases.get(cell) };
      expect(finishedSince(before, 0)).toEqual(saw);
    }
    const plain = (value) => JSON.parse(JSON.stringify(value));
    expect(plain(rig.replayed().state)).toEqual(plain(state));
  }));

it('gives each model all the output of its own cells, and no output twice', () =>
  forAll(['main'], {}, async ({ rig, printed, replies, call }) => {
    const { history } = rig.session();
    for (const who of ['a', 'b']) {
      for (let round = 0; round <= history.state.lastNumber; round++) await call(who, 'wait');
      const all = replies[who].map(({ out = '' }) => out).join('');
      const times = ({ text }) => all.split(text).length - 1;
      expect(printed.filter((each) => times(each) > 1)).toEqual([]);
      expect(printed.filter((each) => history.cell(each.cell).by === who && times(each) === 0)).toEqual([]);
    }
  }));

it("tells a model of each of the others' cells at most once, and of a reset since its last call", () =>
  forAll(['main'], {}, async ({ replies, call }) => {
    await call('b', 'reset');
    expect((await call('a', 'inspect')).warning).toContain('Another client reset this session');
    expect((await call('a', 'inspect')).warning).toBeUndefined();
    for (const who of ['a', 'b']) {
      const words = replies[who].map(({ warning = '', error }) => `${warning} ${error?.message}`).join(' ');
      const told = [...words.matchAll(/(?:client|person) (?:ran|queued) cell (\d+):/g)].map(
        ([, cell]) => cell,
      );
      expect(told).toEqual([...new Set(told)]);
    }
  }));
