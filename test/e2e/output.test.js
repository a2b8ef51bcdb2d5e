import fs from 'node:fs';
import { dirname } from 'node:path';
import sharp from 'sharp';
import { describe, expect, it } from 'vitest';
import { residentBytes } from '../support/processes.js';
import { newWorld, sharedServer } from '../support/world.js';

const shared = sharedServer();
const run = (code, args) => shared.server.session().run(`from IPython.display import *\n${code}`, args);
const bytesOf = (reply) => Buffer.byteLength(JSON.stringify(reply.raw));
const pixels = (image) => sharp(Buffer.from(image.data, 'base64')).metadata();

describe('long output', () => {
  it('keeps the head and the tail, and says how much is where', async () => {
    const reply = await run('for i in range(200_000): print(i)');
    const full = Array.from({ length: 200_000 }, (_, i) => `${i}\n`).join('');
    const [head, tail] = reply.out.split(/\[… .* …\]\n/);
    expect(reply.out.length).toBeLessThanOrEqual(16_000);
    expect(Math.min(head.length, tail.length)).toBeGreaterThan(7000);
    expect(full.startsWith(head) && full.endsWith(tail)).toBe(true);
    expect(reply.truncated.omitted_chars).toBe(full.length - head.length - tail.length);
    expect(reply.text).toContain(reply.truncated.path);
    expect(fs.readFileSync(reply.truncated.path, 'utf8')).toBe(full);
  });

  it('never pushes out the result, the error or an image', async () => {
    const flood = 'print("x" * 500_000)';
    expect((await run(`${flood}; "kept"`)).outputs.at(-1)).toEqual({ type: 'result', text: "'kept'" });
    expect((await run(`${flood}; raise ValueError("kept")`)).text).toContain('ValueError: kept');
    expect(
      (await run(`import matplotlib.pyplot as plt; ${flood}; plt.plot([1]); plt.show(); ${flood}`)).images,
    ).toHaveLength(1);
  });

  it('cuts a huge result or error, and saves it whole', async () => {
    const result = await run('print("before"); "a" + "b" * 300_000 + "c"');
    expect(result.out).toMatch(/^before\n'ab+\n\[… .*\]\nb+c'$/);
    expect(fs.readFileSync(result.truncated.path, 'utf8')).toBe(`before\n'a${'b'.repeat(300_000)}c'\n`);
    const error = await run('raise ValueError("e" * 300_000)');
    expect(error.text.length).toBeLessThan(16_000);
    expect(fs.readFileSync(error.truncated.path, 'utf8')).toContain('e'.repeat(300_000));
  });

  it('bounds a reply of many small outputs', async () => {
    const reply = await run(
      'import sys\nfor i in range(3000): print(i); print(i, file=sys.stderr); display(i)',
    );
    expect(bytesOf(reply)).toBeLessThan(150_000);
    expect(reply.outputs.at(-1)).toEqual({ type: 'display', text: '2999' });
  });

  it('stays within the reply limit whatever the text limit', async () => {
    const s = (await newWorld().connect({ args: ['--max-output-chars', '400000'] })).session();
    const reply = await s.run('print("漢" * 500_000)');
    expect(bytesOf(reply)).toBeLessThan(900_000);
    expect(reply.out.length).toBeGreaterThan(30_000);
  });

  it('keeps the head and the tail on disk past the disk limit', async () => {
    const s = (await newWorld().connect({ args: ['--max-disk-output-bytes', '1000000'] })).session();
    const { truncated } = await s.run('for i in range(5000): print(i, "é" * 500)');
    const kept = new TextDecoder('utf-8', { fatal: true }).decode(fs.readFileSync(truncated.path));
    expect(fs.statSync(truncated.path).size).toBeLessThanOrEqual(1_000_000);
    expect(kept).toMatch(/^0 é[^]*past the disk limit[^]*\n4999 é+\n$/);
  });

  it('does not grow with a flood of 1 GB, and answers meanwhile', async () => {
    const world = newWorld();
    const server = await world.connect();
    const [flood, other] = [server.session('flood'), server.session('other')];
    const line = 'line = "x" * 99_999\n';
    await Promise.all([flood.run(`${line}for _ in range(1000): print(line)`), other.run('x = 1')]);
    const pids = [world.supervisors()[0], (await flood.info()).pid];
    const before = pids.map(residentBytes);
    let [reply, peaks] = [
      await flood.run(`${line}for _ in range(10_000): print(line)\n"end"`, { wait_s: 0 }),
      before,
    ];
    while (reply.status === 'running') {
      expect((await other.run('x')).out).toBe('1');
      peaks = pids.map((pid, index) => Math.max(peaks[index], residentBytes(pid)));
      reply = await flood.wait({ wait_s: 0.5 });
    }
    reply = await flood.wait({ cell: 2 });
    expect(reply.outputs.at(-1).text).toBe("'end'");
    expect(reply.truncated.omitted_chars).toBeGreaterThan(999_000_000);
    expect(fs.statSync(reply.truncated.path).size).toBeLessThanOrEqual(256_000_000);
    // A guard against keeping the output, which would take 1 GB; not a measurement.
    for (const [index, peak] of peaks.entries()) expect(peak - before[index]).toBeLessThan(250e6);
  });
});

describe('text', () => {
  it('leaves only the final state of nested progress bars', async () => {
    const reply = await run(
      'from tqdm import tqdm\nimport time\nfor i in tqdm(range(3), desc="outer", mininterval=0):\n  print(i)\n  for j in tqdm(range(3), desc="inner", leave=False, mininterval=0): time.sleep(0.03)',
    );
    expect(reply.outputs).toEqual([
      { type: 'stderr', text: expect.stringMatching(/^outer: 100%\|█+\| 3\/3 \[[^\]]+\]\s*$/) },
      { type: 'stdout', text: '0\n1\n2\n' },
    ]);
  });

  it('leaves only what follows the last clear', async () => {
    expect(
      (await run('for i in range(50):\n  clear_output(wait=True); print("step", i)\nclear_output(wait=True)'))
        .out,
    ).toBe('step 49\n');
    expect((await run('print("gone"); clear_output()')).outputs).toEqual([]);
  });

  it('is well-formed and free of terminal codes, even when a code is split', async () => {
    const reply = await run(
      'import time\nprint("\\x1b[31mred\\x1b[", end="", flush=True); time.sleep(0.2)\nprint("0m \\x1b]8;;http://x\\x07link\\x1b]8;;\\x07 \\0\\a\\ud800 😀")',
    );
    expect(reply.out).toBe('red link \ufffd 😀\n');
  });

  it('streams progress while the cell runs, and repeats it in the reply', async () => {
    const gate = shared.world.gate();
    const messages = [];
    const onprogress = ({ message }) => {
      messages.push(message);
      if (messages.join('').includes('499\n')) gate.open();
    };
    const s = shared.fresh();
    await s.run('pass');
    const reply = await s.run(`for i in range(500): print(i, flush=True)\n${gate.code};`, {}, { onprogress });
    expect(reply.status).toBe('ok');
    expect(messages.join('')).toBe(reply.out);
    expect(messages.length).toBeLessThan(50);
  });

  it('updates a display in place, in this cell or an earlier one', async () => {
    const first = await run(
      'handle = display("one", display_id=True); print("between"); handle.update("two")',
    );
    expect(first.outputs.map(({ text }) => text)).toEqual(["'two'", 'between\n']);
    expect((await run('handle.update("three")')).outputs).toEqual([
      { type: 'display', text: "'three'", cell: first.cell },
    ]);
    expect((await shared.server.session().wait({ cell: first.cell })).out).toBe("'three'between\n");
  });

  it.each([
    ['Markdown("# Title")', { text: '# Title', mime: 'text/markdown' }],
    ['Math("x^2")', { text: expect.stringContaining('x^2'), mime: 'text/latex' }],
    ['JSON({"a": [1]})', { text: '{"a":[1]}', mime: 'application/json' }],
    [
      'HTML("<style>b{}</style><table><tr><th>k<th>v<tr><td>a &amp; b<td>1</table>")',
      { text: 'k      v\na & b  1' },
    ],
    [
      'HTML("<script>" + "x" * 100_000 + "</script>")',
      { text: 'HTML that needs a browser', path: expect.stringMatching(/\.html$/) },
    ],
    ['display({"application/x-odd": "?"}, raw=True)', { text: expect.stringContaining('application/x-odd') }],
  ])('picks the telling form of %s', async (code, expected) => {
    expect((await run(code)).outputs).toMatchObject([expected]);
  });
});

describe('images', () => {
  it('returns a plot with no magic, and its saved path', async () => {
    const reply = await run('import matplotlib.pyplot as plt; plt.plot([1, 2]);');
    expect(reply.images).toMatchObject([{ type: 'image', mimeType: 'image/png' }]);
    const [{ path }] = reply.outputs;
    expect(fs.readFileSync(path).toString('base64')).toBe(reply.images[0].data);
    expect(reply.text).toContain(path);
    expect(JSON.stringify([reply.text, reply.raw.structuredContent])).not.toContain(
      reply.images[0].data.slice(0, 40),
    );
  });

  it('scales down noise at 4000 px, and saves it at full size', async () => {
    const reply = await run(
      'import matplotlib.pyplot as plt, numpy as np\nplt.figure(figsize=(40, 40)).add_axes([0, 0, 1, 1]).imshow(np.random.default_rng(0).integers(0, 255, (1000, 1000, 3), "uint8"));',
    );
    const { width, height } = await pixels(reply.images[0]);
    expect(Math.max(width, height)).toBeLessThanOrEqual(1568);
    expect(bytesOf(reply)).toBeLessThan(900_000);
    expect((await sharp(reply.outputs[0].path).metadata()).width).toBeGreaterThanOrEqual(4000);
  });

  it('attaches six of thirty figures, and saves them all', async () => {
    const reply = await run(
      'import matplotlib.pyplot as plt, numpy as np\nfor i in range(30): plt.imshow(np.random.rand(300, 300)); plt.show()',
    );
    expect(reply.images).toHaveLength(6);
    expect(bytesOf(reply)).toBeLessThan(900_000);
    expect(reply.outputs.filter(({ path }) => fs.existsSync(path))).toHaveLength(30);
  });

  it('renders SVG to PNG', async () => {
    const reply = await run(
      `display(SVG('<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"><rect width="40" height="20" fill="red"/></svg>'))`,
    );
    expect(reply.images[0].mimeType).toBe('image/png');
    const { data, info } = await sharp(reply.outputs[0].path).raw().toBuffer({ resolveWithObject: true });
    expect([info.width, ...data.subarray(0, 3)]).toEqual([40, 255, 0, 0]);
  });

  it('goes by content, and attaches nothing that is damaged', async () => {
    const make =
      'import io, PIL.Image\ndef made(kind):\n  b = io.BytesIO(); PIL.Image.effect_noise((200, 200), 50).save(b, kind); return b.getvalue()\n';
    expect((await run(`${make}display({"image/png": made("JPEG")}, raw=True)`)).images[0].mimeType).toBe(
      'image/jpeg',
    );
    for (const data of ['made("PNG")[:900]', 'b"not an image"']) {
      const reply = await run(`display({"image/png": ${data}}, raw=True)`);
      expect(reply).toMatchObject({
        status: 'ok',
        images: [],
        out: expect.stringMatching(/not attached|not a valid image/),
      });
    }
  });

  it('keeps only the last frame of an animation', async () => {
    const { outputs } = await run(
      'import matplotlib.pyplot as plt\nfor i in range(3): clear_output(wait=True); plt.plot([i]); plt.show()',
    );
    expect(outputs).toHaveLength(1);
    expect(fs.readdirSync(dirname(outputs[0].path))).toHaveLength(1);
  });

  it('sums up a Plotly figure and saves a page in which its text stays text', async () => {
    const reply = await run('import plotly.express as px; px.line(y=[1, 2], title="</script><b>").show()');
    expect(reply.outputs).toMatchObject([
      { text: expect.stringMatching(/^Plotly figure.*1 trace[^]*y \[1, 2\]/), mime: 'text/html' },
    ]);
    expect(reply.out.length).toBeLessThan(500);
    expect(reply.images).toMatchObject([{ mimeType: 'image/png' }]);
    const page = fs.readFileSync(reply.outputs[0].path, 'utf8');
    expect(JSON.parse(/application\/json">(.*?)<\/script>/.exec(page)[1]).layout.title.text).toBe(
      '</script><b>',
    );
  });
});

describe('frames', () => {
  const columns = Array.from({ length: 40 }, (_, i) => `col${i}`);
  const frame = (library, rows, count = 40) =>
    `import ${library}; df = ${library}.DataFrame({f"col{i}": range(${rows}) for i in range(${count})})\n`;

  it.each([
    ['pandas', '[1000 rows x 40 columns]'],
    ['polars', 'shape: (1_000, 40)'],
  ])('shows all 40 columns of a %s frame, with its shape', async (library, shape) => {
    for (const show of ['df', 'print(df)']) {
      const { out } = await run(frame(library, 1000) + show);
      expect(out.match(/col\d+/g)).toEqual(columns);
      expect(out).toContain(shape);
      expect(out).not.toMatch(/<t[a-z]/);
    }
  });

  it.each(['pandas', 'polars'])('shows as much of a %s frame as fits', async (library) => {
    const lines = async (code) => (await run(code)).out.split('\n');
    expect((await lines(`${frame(library, 104, 2)}df`)).length).toBeGreaterThan(104);
    expect((await lines(`${frame(library, 10_000, 2)}df`)).length).toBeLessThan(16);
    const text = `${'long '.repeat(60)}end`;
    expect((await run(`${library}.DataFrame({"a": ["${text}"] * 1000})`)).out).toContain(text);
  });

  it('puts tabs between the values of a pandas frame, and each row on one line', async () => {
    const { out } = await run(`import pandas as pd
index = pd.MultiIndex.from_tuples([("x", 1), ("x", 2), (None, 1)], names=["k", "n"])
pd.DataFrame({"s": ["", " a", "b\\nc"], "f": [1.5, 0.125, 2 + 1e-9], "o": [pd.Series([1]), [2], None]}, index)`);
    expect(out.split('\n').map((line) => line.split('\t'))).toEqual([
      ['k', 'n', 's', 'f', 'o'],
      ['x', '1', "''", '1.5', '0    1 dtype: int64'],
      ['', '2', "' a'", '0.125', '[2]'],
      ['NaN', '1', "'b\\nc'", '2.000', 'None'],
    ]);
    expect((await run('pd.Series(range(104), name="v")')).out).toMatch(
      /^(\d+\t\d+\n){104}Name: v, Length: 104, dtype: int64$/,
    );
    const options =
      '"display.max_rows", 2, "display.max_colwidth", 6, "display.float_format", "{:.2f}".format';
    const asked = await run(
      `with pd.option_context(${options}): display(pd.DataFrame({"a": [0.5] * 9, "b": "abcdefgh"}))`,
    );
    expect(asked.out).toBe('\ta\tb\n0\t0.50\tabc...\n...\n8\t0.50\tabc...\n[9 rows x 2 columns]');
  });

  it.each(['pandas', 'polars'])('fits a %s frame that is too wide', async (library) => {
    const reply = await run(`${frame(library, 50, 3000)}df`);
    expect(reply.truncated).toBeUndefined();
    expect(reply.out).toMatch(/col0\s[^]*col2999/);
  });
});
