// What a kernel sends is bounded before it leaves, and again on arrival.
import { describe, expect, it } from 'vitest';
import { newWorld, sharedServer } from '../support/world.js';

const TOO_LARGE = /too large to send/;

describe('an instrumented kernel', () => {
  const { fresh } = sharedServer({ args: ['--no-checkpoints'] });

  it.each([
    ['JSON', 'from IPython.display import JSON; JSON({"rows": list(range(3_000_000))})', TOO_LARGE],
    ['many forms', 'display({f"x/{n}": "a" * 5_000_000 for n in range(8)}, raw=True)', TOO_LARGE],
    ['a plain text', 'display({"text/plain": "é" * 30_000_000}, raw=True)', /^é+\n/],
    ['metadata', 'display({"text/plain": "shown"}, metadata={"m": "x" * 30_000_000}, raw=True)', /^shown$/],
    ['a page', 'from IPython.core.page import page; page("p" * 30_000_000)', /^p+\n/],
    [
      'a comm',
      'from comm import create_comm; create_comm("c", data={"d": "x" * 30_000_000}, buffers=[bytes(30_000_000)]); 1',
      /^1$/,
    ],
  ])('bounds %s, and goes on', async (_, code, shown) => {
    const s = fresh();
    const reply = await s.run(code, { wait_s: 200 });
    expect(reply).toMatchObject({ status: 'ok', out: expect.stringMatching(shown) });
    expect(reply.text).not.toContain('too large to read');
    expect((await s.run('6 * 7')).out).toBe('42');
  });

  it('keeps the name and both ends of a huge exception', async () => {
    const s = fresh();
    const { error, cell } = await s.run('raise ValueError("start" + "x" * 30_000_000 + "end")', {
      wait_s: 200,
    });
    expect(error).toMatchObject({
      code: 'exception',
      name: 'ValueError',
      message: expect.stringMatching(/start[^]*end$/),
    });
    expect((await s.call('read_history', { cell, search: 'xxend' })).text).toContain('xxend');
  });

  it('keeps the forms that fit beside one that does not', async () => {
    const reply = await fresh().run(
      'display({"text/plain": "small", "text/html": "h" * 30_000_000}, raw=True)',
    );
    expect(reply.out).toMatch(/^small\n\[text\/html of 30 MB was too large to send/);
  });

  it('keeps large and small messages in order, and loses none', async () => {
    const reply = await fresh().run(
      `for i in range(300): display({"text/plain": str(i), "x/y": "a" * (9_000_000 if i % 100 in (50, 51) else 1)}, raw=True)`,
      { wait_s: 200 },
    );
    expect(reply.outputs.map(({ text }) => Number(text))).toEqual([...Array(300).keys()]);
    expect(reply.warning).toBeUndefined();
  });

  it('bounds a prompt', async () => {
    const s = fresh();
    expect((await s.run('len(input("?" * 30_000_000))')).status).toBe('input_required');
    expect((await s.wait({ input: 'abc' })).out).toBe('3');
  });
});

it('does not read a huge message from a kernel that is not ours, and says so', async () => {
  const world = newWorld();
  const argv = [
    'sh',
    '-c',
    `exec ${world.envs}/data/bin/python -m ipykernel_launcher -f "$0"`,
    '{connection_file}',
  ];
  world.write(
    `${world.user}/.local/share/jupyter/kernels/stock/kernel.json`,
    JSON.stringify({ argv, display_name: 'Stock', language: 'python' }),
  );
  const s = (await world.connect()).session('main', { env: 'stock', wait_s: 200 });
  const shown = await s.run(
    'print("before", flush=True); display({"text/plain": "x" * 30_000_000}, raw=True); "after"',
  );
  expect(shown.out).toMatch(
    /^before\n\[a message of 30 MB from the kernel was too large to read.*\]'after'$/,
  );
  expect((await s.run('raise ValueError("x" * 30_000_000)')).error.message).toContain('too large to read');
  expect((await s.run('6 * 7')).out).toBe('42');
});
