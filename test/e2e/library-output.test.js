import { describe, expect, it } from 'vitest';
import { packedProject } from '../support/library.js';
import { newWorld } from '../support/world.js';

const project = packedProject();

describe.each([
  ['shared', false],
  ['ephemeral', true],
])('onOutput on a %s connection', (_, ephemeral) => {
  it('gets output while the cell runs, and all of it before the result', async () => {
    const world = newWorld();
    const mux = await project.connect(world, { ephemeral });
    const gate = world.gate();
    const seen = [];
    const onOutput = (output) => {
      seen.push(output);
      gate.open();
    };
    const code = `import sys\nprint("first")\n${gate.code}\nsys.stderr.write("second")\ndisplay("third")\n4`;
    const result = await mux.execute({ session: 'main', code, wait_s: 200 }, { onOutput });
    const textOf = (type) =>
      seen
        .filter((each) => each.type === type)
        .map(({ text }) => text)
        .join('')
        .trim();
    expect(['stdout', 'stderr', 'display', 'result'].map(textOf)).toEqual([
      'first',
      'second',
      "'third'",
      '4',
    ]);
    expect(seen[0]).toEqual({ session: 'main', cell: 1, type: 'stdout', text: expect.any(String) });
    expect(result.outputs.map(({ type }) => type)).toEqual(['stdout', 'stderr', 'display', 'result']);

    await mux.execute({ session: 'main', code: '1 / 0' }, { onOutput });
    expect(seen.at(-1)).toMatchObject({
      cell: 2,
      type: 'error',
      text: expect.stringContaining('ZeroDivisionError'),
    });
  });

  it("gets only its own call's output", async () => {
    const mux = await project.connect(newWorld(), { ephemeral });
    const printed = async (session) => {
      let all = '';
      await mux.execute({ session, code: `print("${session}")` }, { onOutput: ({ text }) => (all += text) });
      return all;
    };
    expect(await Promise.all(['a', 'b'].map(printed))).toEqual(['a\n', 'b\n']);
  });

  it('rejects the call if it throws, and the cell goes on', async () => {
    const world = newWorld();
    const mux = await project.connect(world, { ephemeral });
    const [gate, thrown] = [world.gate(), new Error('mine')];
    const onOutput = () => {
      throw thrown;
    };
    const call = mux.execute({ session: 'main', code: `print(1); ${gate.code}`, wait_s: 200 }, { onOutput });
    await expect(call).rejects.toBe(thrown);
    gate.open();
    expect(await mux.wait({ session: 'main', cell: 1 })).toMatchObject({ status: 'ok' });
  });
});
