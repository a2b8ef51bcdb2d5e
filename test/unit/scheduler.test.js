import { describe, expect, it } from 'vitest';
import { newRig } from '../support/fake-kernel.js';

function start(flags) {
  const rig = newRig(flags);
  return { rig, call: rig.connect('a'), cellsSent: () => rig.sent.map(({ cell }) => cell) };
}

describe('the queue', () => {
  it('runs cells one at a time, in the order of their calls', async () => {
    const { rig, call, cellsSent } = start();
    await Promise.all([call('execute'), call('execute'), call('execute')]);
    await rig.settle();
    expect(rig.statuses()).toEqual(['running', 'queued', 'queued']);
    await rig.finish();
    await rig.finish();
    expect(rig.statuses()).toEqual(['ok', 'ok', 'running']);
    expect(cellsSent()).toEqual([1, 2, 3]);
  });

  it('skips what waits behind a cell that fails, and runs what is sent later', async () => {
    const { rig, call, cellsSent } = start();
    await Promise.all([call('execute'), call('execute')]);
    await rig.finish('ValueError');
    await call('execute');
    await rig.finish();
    expect(rig.statuses()).toEqual(['error', 'skipped', 'ok']);
    expect(cellsSent()).toEqual([1, 3]);
    expect((await call('wait', { cell: 2 })).error.message).toContain('cell 1, ahead of it, failed');
  });

  it('drops only the named cell when that one waits', async () => {
    const { rig, call } = start();
    await Promise.all([call('execute'), call('execute'), call('execute')]);
    await rig.settle();
    expect(await call('interrupt', { cell: 2 })).toMatchObject({ dropped: [2], cell: undefined });
    await rig.finish();
    expect(rig.statuses()).toEqual(['ok', 'skipped', 'running']);
  });

  it('runs a cell that is sent after an interrupt, before the interrupted one has ended', async () => {
    const { rig, call } = start();
    await call('execute');
    await rig.settle();
    rig.kernel().ignoresInterrupts = true;
    const interrupted = call('interrupt');
    await call('execute');
    await rig.finish('KeyboardInterrupt');
    expect((await interrupted).status).toBe('interrupted');
    expect(rig.statuses()).toEqual(['interrupted', 'running']);
  });

  it('drops a checkpoint that has not begun when its call gives up', async () => {
    const { rig, call } = start();
    await call('execute');
    await rig.settle();
    expect((await call('checkpoint')).error.code).toBe('session_busy');
    await rig.finish();
    expect(rig.checkpoints.size).toBe(0);
  });
});

describe('a notebook', () => {
  it('takes one place in the queue, and keeps its cells together', async () => {
    const { rig, call, cellsSent } = start({ 'max-queued-cells': '1' });
    await call('run_notebook', { path: rig.notebook(3) });
    expect(await call('execute')).toMatchObject({ cell: 4, status: 'queued' });
    expect((await call('execute')).error.code).toBe('limit_exceeded');
    for (let cell = 1; cell <= 4; cell++) await rig.finish();
    expect(cellsSent()).toEqual([1, 2, 3, 4]);
  });

  it('gives back the numbers of the cells that it never reached', async () => {
    const { rig, call } = start();
    await call('run_notebook', { path: rig.notebook(5) });
    await rig.finish('ValueError');
    expect((await call('execute')).cell).toBe(2);
  });

  it('records none of the cells that it never reached, though a later cell has its number already', async () => {
    const { rig, call } = start();
    await call('run_notebook', { path: rig.notebook(3) });
    await call('execute');
    await rig.finish('ValueError');
    expect(rig.statuses()).toEqual(['error', 'skipped']);
    expect((await call('wait', { cell: 2 })).error.hint).toContain('a notebook that stopped');
    expect((await call('execute')).cell).toBe(5);
  });

  it.each([[[2]], [[3]], [[4]], [[3, 2]]])(
    'goes on without cells %j, dropped ahead of their turn',
    async (dropped) => {
      const { rig, call, cellsSent } = start();
      const kept = [1, 2, 3, 4].filter((cell) => !dropped.includes(cell));
      await call('run_notebook', { path: rig.notebook(4) });
      for (const cell of dropped) expect((await call('interrupt', { cell })).dropped).toEqual([cell]);
      const waited = call('wait', { cell: kept.at(-1), wait_s: 60 });
      for (let left = kept.length; left > 0; left--) await rig.finish();
      expect(await waited).toMatchObject({ cell: kept.at(-1), status: 'ok' });
      expect(cellsSent()).toEqual(kept);
      expect(rig.session().isIdle).toBe(true);
    },
  );

  it('can be waited for at a cell that is not queued yet', async () => {
    const { rig, call } = start();
    await call('run_notebook', { path: rig.notebook(4) });
    const waited = call('wait', { cell: 3, wait_s: 60 });
    for (let cell = 1; cell <= 3; cell++) await rig.finish();
    expect(await waited).toMatchObject({ cell: 3, status: 'ok' });
  });
});
