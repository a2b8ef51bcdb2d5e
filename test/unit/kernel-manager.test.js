import { describe, expect, it } from 'vitest';
import { fail, problems } from '../../src/replies/errors/index.ts';
import { deferred } from '../../src/util/time.ts';
import { newRig } from '../support/fake-kernel.js';

const WAITING = { wait_s: 60 };

/** A session whose cell 1 has run and is saved. */
async function saved(rig, session = 'main') {
  const call = rig.connect('a');
  await call('execute', { session });
  await rig.finish(undefined, session);
  await call('checkpoint', { session, ...WAITING });
  return call;
}

describe("a kernel's life", () => {
  it('goes from a crash through starting and restoring to ready', async () => {
    const rig = newRig();
    const call = await saved(rig);
    const session = rig.session();
    const phases = [];
    session.history.subscribe(() => phases.at(-1) === session.phase.name || phases.push(session.phase.name));
    const gate = deferred();
    rig.beforeStart = () => gate.promise;
    rig.kernel().kill();
    await call('execute');
    expect(session.phase.name).toBe('starting');
    gate.resolve();
    await rig.settle();
    expect(phases).toEqual(['stopped', 'starting', 'restoring', 'ready']);
    expect(rig.sent.at(-1)).toMatchObject({ cell: 2, saw: [1] });
  });

  it('journals the news of a recovery before the recovery counts as done', async () => {
    const rig = newRig();
    const call = await saved(rig);
    const kinds = [];
    rig.session().history.subscribe(({ event }) => kinds.push(event?.notice?.kind ?? event?.t));
    rig.kernel().kill();
    await call('inspect');
    expect(kinds.filter((kind) => kind === 'recovered' || kind === 'loaded')).toEqual([
      'recovered',
      'loaded',
    ]);
  });

  it('starts one kernel for calls that come together', async () => {
    const rig = newRig();
    const call = await saved(rig);
    rig.kernel().kill();
    await Promise.all([call('inspect'), call('checkpoint', WAITING), call('execute')]);
    await rig.settle();
    expect(rig.kernels).toHaveLength(2);
  });

  it('gives up a start when the session is shut down', async () => {
    const rig = newRig();
    const call = rig.connect('a');
    const gate = deferred();
    rig.beforeStart = () => gate.promise;
    const cell = call('execute', WAITING);
    await rig.settle();
    const shutdown = call('shutdown');
    gate.resolve();
    expect(await cell).toMatchObject({ status: 'skipped' });
    expect(await shutdown).toMatchObject({ dropped: [1] });
    expect(rig.kernels).toEqual([]);
  });

  it('forgets a session whose first start fails, and keeps one whose later start does', async () => {
    const rig = newRig();
    const call = await saved(rig);
    rig.kernel().kill();
    rig.beforeStart = () => fail(problems.system('no memory'));
    expect(await call('execute', { session: 'new', ...WAITING })).toMatchObject({ ok: false });
    expect(await call('execute', WAITING)).toMatchObject({ cell: 2, error: { code: 'system_error' } });
    expect(rig.sessions.opened().map(({ header }) => header.name)).toEqual(['main']);
    expect(rig.capacity.size).toBe(0);
  });
});

describe('the kernel limit', () => {
  it('hibernates the session that was used longest ago', async () => {
    const rig = newRig({ 'max-kernels': '2' });
    const call = await saved(rig, 'old');
    await saved(rig, 'new');
    await call('execute', { session: 'third' });
    await rig.settle();
    expect(['old', 'new', 'third'].map((name) => rig.session(name).phase.name)).toEqual([
      'stopped',
      'ready',
      'ready',
    ]);
    expect(rig.peakKernels).toBe(2);
  });

  it('refuses at once when every kernel is at work', async () => {
    const rig = newRig({ 'max-kernels': '1' });
    const call = rig.connect('a');
    await call('execute');
    expect((await call('execute', { session: 'other' })).error.code).toBe('limit_exceeded');
    expect(rig.session('other')).toBeUndefined();
  });

  it('has a session wait for a place that a run holds', async () => {
    const rig = newRig({ 'max-kernels': '1' });
    const lease = rig.capacity.hold({ isTemporary: true });
    expect((await rig.connect('a')('execute')).hint).toContain('--max-kernels');
    await rig.settle();
    expect(rig.kernels).toEqual([]);
    lease.release();
    await rig.settle();
    expect(rig.statuses()).toEqual(['running']);
  });

  it('hibernates a session that falls idle while another waits', async () => {
    const rig = newRig({ 'max-kernels': '2' });
    const [call, lease] = [rig.connect('a'), rig.capacity.hold({ isTemporary: true })];
    await call('execute');
    await call('execute', { session: 'waiting' });
    await rig.finish();
    await expect.poll(() => rig.statuses('waiting')).toEqual(['running']);
    lease.release();
  });

  it('keeps the place of a kernel that is being replaced', async () => {
    const rig = newRig({ 'max-kernels': '1' });
    const call = await saved(rig);
    expect((await call('reset')).message).toContain('has a new kernel');
    expect(rig.peakKernels).toBe(1);
  });
});
