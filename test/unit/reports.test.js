import { describe, expect, it } from 'vitest';
import { plainPython } from '../../src/notebooks/plain-python.ts';
import { compareOutputs } from '../../src/render/compare.ts';
import { markUp } from '../../src/render/report-markup.ts';

describe('a cell as plain Python', () => {
  it.each([
    ['x = 1\nx', 'x = 1\nprint(x)'],
    ['x = ";"; x + "#"  # why; so\n\n# end', 'x = ";"; print(x + "#")  # why; so\n\n# end'],
    ['a, f(b, c)', 'print((a, f(b, c)))'],
    ["(df  # it's\n.sum()\n% 2)", "print((df  # it's\n.sum()\n% 2))"],
    ['"""\n%magic\n"""', 'print("""\n%magic\n""")'],
    ['a \\\n!= b', 'print(a \\\n!= b)'],
    ['%matplotlib inline\n%time f(x)', '# %matplotlib inline\nprint(f(x))'],
    ['%%time\nf(x)', '\nprint(f(x))'],
    ['async def f():\n    await g()\nf', 'async def f():\n    await g()\nprint(f)'],
  ])('prints the result of %j', (code, plain) => {
    expect(plainPython(code, true)).toMatchObject({ code: plain, needsIPython: false });
  });

  it.each(['%%bash\necho "', "if x:\n    !echo it's", 'a = %sx ls', 'len?', 'for x in y:\n    await x'])(
    'leaves %j to IPython',
    (code) => expect(plainPython(code, true)).toMatchObject({ code, needsIPython: true }),
  );
});

describe('comparing outputs', () => {
  const compare = (was, now, isTimed = false) =>
    compareOutputs(Buffer.from(was + now), {
      pieces: [was, now].map((text) => ({ kind: 'text', bytes: Buffer.byteLength(text) })),
      originals: 1,
      isTimed,
      folders: [],
    });

  it.each([
    ['<A object at 0x7f00aa00bb00>', '<A object at 0x7f11cc22dd33>'],
    ['CPU times: user 1 µs\nWall time: 3 µs\n1', 'CPU times: user 2 ms\nWall time: 2 ms\n1'],
    ['Time:     08:51:19   Log-Likelihood: 3', 'Time:     09:00:00   Log-Likelihood: 3'],
    ['100%|█| 5/5 [00:01<00:00, 4.9it/s]\nok', '100%|█| 5/5 [00:00<00:00, 12.0it/s]\nok'],
  ])('passes over %j', async (was, now) => expect(await compare(was, now)).toBeUndefined());

  it.each([
    ['hash: 0xdeadbeef', 'hash: 0xdeadbee0'],
    ['mean wait 3.5 s', 'mean wait 3.6 s'],
    ['0.30000000000000004', '0.3'],
    ['', 'more'],
  ])('tells %j from %j', async (was, now) => {
    expect(await compare(was, now)).toEqual({ was, now, isReordered: false });
  });

  it('takes a duration for a timing only where a clock was read', async () => {
    expect(await compare('took 3.5 s: 1', 'took 12 ms: 1', true)).toBeUndefined();
    expect(await compare('took 3.5 s: 1', 'took 3.5 s: 2', true)).toBeDefined();
  });

  it('shows the line where they part, and notices a new order', async () => {
    expect(await compare("same\n{'a', 'b'}\nend", "same\n{'b', 'a'}\nend")).toEqual({
      was: "{'a', 'b'}",
      now: "{'b', 'a'}",
      isReordered: true,
    });
  });
});

describe("a report's prose", () => {
  const html = (text) => markUp([{ kind: 'markdown', content: Buffer.from(text) }], 'python')[0];

  it.each([
    '<script>alert(1)</script>',
    'a <script> <img src=x onerror=alert(1) </script>',
    'a <kbd><img/src=x onerror=alert(1) b',
    '<b onclick="alert(1)">x</b>',
    '[x](javascript:alert(1)) <javascript:alert(1)>',
    '[x](https://example.com/"onclick="alert(1))',
    '```"><img src=x>\n<img src=x>\n```',
    '$\\href{javascript:alert(1)}{x}$',
  ])('keeps %j as text', (text) => {
    expect(html(text).join('')).not.toMatch(/<(script|img)|<[^>]*[\s"]on\w+="|href="javascript/);
  });

  it('keeps plain tags, links and formulas, and leaves a place for each picture', () => {
    expect(html('H<sub>2</sub>O [a](https://example.com) $x$ ![A plot](plot.png) end')).toEqual([
      expect.stringMatching(/H<sub>2<\/sub>O <a href="https:\/\/example.com".*class="katex"/),
      { picture: 'plot.png', label: 'A plot' },
      ' end</p>\n',
    ]);
  });
});
