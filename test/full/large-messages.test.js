// What a kernel sends is bounded before it leaves, and again on arrival.
import fs from 'node:fs';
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
      'the number of forms',
      'display({**{f"x/{n}": "a" for n in range(1000)}, "text/plain": "shown"}, raw=True)',
      /^shown\n\[968 forms left out/,
    ],
    ["a form's name", 'display({"x/" + "m" * 1_000_000: "a"}, raw=True)', /^\[1 form left out/],
    [
      'the number of pages',
      'for n in range(1000): get_ipython().payload_manager.write_payload({"source": "page", "data": {"text/plain": "p"}}, single=False)',
      /^p{20}\[980 more pages left out\]$/,
    ],
    [
      "a comm's metadata",
      'from comm import create_comm; create_comm("c", metadata={"m": "x" * 30_000_000}); 1',
      /^1$/,
    ],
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

it('keeps the journal small, whatever displays hold beside their text', async () => {
  const world = newWorld();
  const s = (await world.connect({ args: ['--no-checkpoints'] })).session('main', { wait_s: 200 });
  const updated = await s.run(
    'for n in "ab": handle = display(n, display_id="i" * 1_500_000 + n)\nhandle.update("c")',
  );
  expect(updated.out).toBe("'a''c'");
  await s.run('for n in range(300): display({f"x/{n}": "a" * 4000 for n in range(30)}, raw=True)');
  await world.cli(['stop']);
  const journal = world.filesHolding('"t":"cell"').find((file) => file.endsWith('journal.jsonl'));
  const lines = fs.readFileSync(journal, 'utf8').split('\n');
  expect(lines.some((line) => line.includes('"id":"iii'))).toBe(false);
  expect(Math.max(...lines.map((line) => line.length))).toBeLessThan(15e6);
});

it('keeps nothing of the displays that have been cleared', async () => {
  const world = newWorld();
  world.env.NODE_OPTIONS = '--max-old-space-size=100';
  const s = (await world.connect()).session('main', { wait_s: 200 });
  const reply = await s.run(`from IPython.display import clear_output
for n in range(100): clear_output(); display(n, display_id=str(n) + "i" * 1_500_000)`);
  expect(reply).toMatchObject({ status: 'ok', out: '99' });
});

it('leaves out JSON that is small in bytes and dense in objects, but no text for its brackets', async () => {
  const s = (await newWorld().connect()).session('main', { wait_s: 200 });
  const dense = await s.run('display({"application/json": [{}] * 1_000_000}, raw=True)');
  expect(dense.out).toContain('application/json of 4 MB was too large to send');
  const text = await s.run('display({"text/plain": "[]" * 1_000_000}, raw=True)');
  expect(text.truncated.omitted_chars).toBeGreaterThan(1_900_000);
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
