// The pure reducers: a session's state, its timeline and its readers.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { targetOf } from '../../src/sessions/checkpoints/targets.ts';
import { checkpointsLeadingTo, finishedSince } from '../../src/sessions/checkpoints/timeline.ts';
import { eventOf } from '../../src/sessions/migrate.ts';
import { openCells, untold } from '../../src/sessions/readers.ts';
import { initialState, lostChangesFor, nextNumber, reduce } from '../../src/sessions/state.ts';

const stateOf = (...events) => events.flat().reduce(reduce, initialState(0));
const sent = (cell, by) => ({ t: 'cell', cell, at: 0, by, code: `c${cell}` });
const ran = (cell, by, status = 'ok') => [
  sent(cell, by),
  { t: 'start', cell, at: 0 },
  { t: 'out', cell, event: { kind: 'stream', name: 'stdout', text: 'x' } },
  { t: 'end', cell, at: 0, status, durationMs: 0 },
];
const saved = (after, label) => ({ t: 'checkpoint', id: `id${after}`, after, label, unsaved: [] });
const loaded = (after, more, stale) => [
  { t: 'loading', id: after === 0 ? undefined : `id${after}`, after, ...more },
  { t: 'loaded', at: 0, done: true, stale },
];
const stopped = (why, by) => ({ t: 'stop', at: 0, why, by });
const joined = (...ids) => ids.map((by) => ({ t: 'join', by }));
const read = (cell, by) => ({ t: 'read', cell, by, ended: true });

describe('the state', () => {
  it('leaves the state before an event as it was', () => {
    const before = stateOf(joined('a'), ran(1, 'a'));
    const copy = JSON.stringify(before);
    const after = [...ran(2, 'a'), saved(2), stopped('reset', 'a'), read(1, 'a')].reduce(reduce, before);
    expect(after.lastNumber).toBe(2);
    expect(JSON.stringify(before)).toBe(copy);
  });

  it('keeps the number of a cell whose first line was damaged', () => {
    const state = stateOf(ran(1), ran(2).slice(1));
    expect([...state.cells.keys()]).toEqual([1]);
    expect(state.unfinished).toEqual([]);
    expect(nextNumber(state)).toBe(3);
  });

  it('passes over an event of a kind that it does not know', () => {
    expect(stateOf(ran(1), { t: 'later' }, { t: 'later', cell: 1 })).toEqual(stateOf(ran(1)));
  });

  it('stops each sender of a lost cell once, and the first other model', () => {
    const lost = [joined('a', 'b', 'c'), ran(1, 'a'), saved(1), ran(2, 'b'), stopped('died')];
    const recovered = [...lost, loaded(1, { recovery: true }, [2])];
    const owed = (...more) => ['a', 'b', 'c'].map((by) => lostChangesFor(stateOf(...recovered, ...more), by));
    expect(owed()).toEqual([[2], [2], [2]]);
    expect(owed({ t: 'warned', by: 'a' })).toEqual([[], [2], []]);
    expect(owed({ t: 'warned', by: 'b' })).toEqual([[], [], []]);
    expect(owed(stopped('reset', 'a'))).toEqual([[], [], []]);
  });

  it('reads the words that format 1 stored as facts of their own kind', () => {
    const error = { code: 'timeout', message: 'Too slow.', hint: '' };
    expect(eventOf({ t: 'end', cell: 1, status: 'timeout', error }).cause).toEqual({
      kind: 'error',
      problem: error,
    });
    expect(eventOf({ t: 'notice', text: 'Hi.' })).toEqual({
      t: 'notify',
      notice: { kind: 'text', text: 'Hi.' },
    });
  });
});

describe('the readers', () => {
  const open = (state, id) => openCells(state.readers, id).map(([cell]) => cell);

  it("keeps a cell's output for its sender, whoever has read it", () => {
    const state = stateOf(joined('a', 'b'), ran(1, 'a'), read(1, 'b'), { t: 'told', by: 'b' });
    expect([open(state, 'a'), open(state, 'b')]).toEqual([[1], []]);
  });

  it('starts a new connection with what no model has read', () => {
    expect(open(stateOf(joined('a'), ran(1, 'a'), read(1, 'a'), ran(2, 'a'), joined('b')), 'b')).toEqual([2]);
  });

  it('tells a connection what others did since it joined, and nothing twice', () => {
    const events = [joined('a'), ran(1, 'a'), joined('b'), ran(2, 'a'), ran(3, 'b'), stopped('reset', 'a')];
    const news = (...more) => untold(stateOf(...events, ...more).readers, 'b').map(({ action }) => action);
    expect(news()).toEqual([{ kind: 'ran', cell: 2 }, { kind: 'reset' }]);
    expect(news({ t: 'told', by: 'a' })).toHaveLength(2);
    expect(news({ t: 'told', by: 'b' })).toEqual([]);
  });
});

describe('the timeline', () => {
  it('undoes an undo', () => {
    const undone = [ran(1), saved(1), ran(2), saved(2), loaded(1)];
    expect([...stateOf(...undone).timeline.undone]).toEqual([2]);
    expect(targetOf(stateOf(...undone).timeline).state).toBe(2);
    expect([...stateOf(...undone, loaded(2)).timeline.undone]).toEqual([]);
  });

  it('recovers from no checkpoint beyond a reset', () => {
    const { timeline } = stateOf(ran(1), saved(1), stopped('reset'), ran(2), stopped('died'));
    expect(timeline.needsRestore).toBe(true);
    expect(checkpointsLeadingTo(timeline, timeline.now)).toEqual([]);
  });

  it('moves a label to its latest checkpoint', () => {
    const { timeline } = stateOf(ran(1), saved(1, 'good'), ran(2), saved(2, 'good'));
    expect(targetOf(timeline, 'good').state).toBe(2);
    expect(targetOf(timeline, 'cell 1').checkpoint.label).toBeUndefined();
  });

  it('knows which cells made the variables, through any restores and resets', () => {
    const step = fc.tuple(fc.constantFrom('run', 'run', 'save', 'restore', 'reset'), fc.nat());
    fc.assert(
      fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
        let [state, effects] = [initialState(0), []];
        const copies = new Map();
        for (const [kind, pick] of steps) {
          const [now = 0, cell] = [effects.at(-1), nextNumber(state)];
          const target = [...copies.keys()][pick % copies.size];
          if (kind === 'restore' && target === undefined) continue;
          const events = {
            run: ran(cell),
            save: saved(now),
            restore: loaded(target),
            reset: stopped('reset'),
          };
          state = [events[kind]].flat().reduce(reduce, state);
          if (kind === 'save') copies.set(now, effects);
          effects = { run: [...effects, cell], save: effects, restore: copies.get(target), reset: [] }[kind];

          const { timeline } = state;
          expect(finishedSince(timeline, 0)).toEqual(effects);
          expect(effects.filter((each) => timeline.undone.has(each))).toEqual([]);
          const usable = new Set(checkpointsLeadingTo(timeline, timeline.now).map(({ after }) => after));
          expect([...usable]).toEqual(effects.filter((each) => copies.has(each)).reverse());
        }
      }),
      { seed: 20_261_225, numRuns: 300 },
    );
  });
});
