/* global window */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { programIn } from '../../scripts/cache.js';
import { serve } from '../support/http.js';
import { startRemote } from '../support/jupyter.js';
import { codeCells, newWorld, offline, sharedServer, uv } from '../support/world.js';

describe('the page in a browser', () => {
  const shared = sharedServer();
  let browser;

  beforeAll(async () => {
    const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
    const env = { HOME: shared.world.folder('browser'), PATH: process.env.PATH };
    browser = await chromium.launch({ executablePath, env });
  });
  afterAll(() => browser?.close());

  /** Fails the test if the page throws, or loads anything but itself. */
  async function open(file, options) {
    const page = await browser.newPage(options);
    const [url, faults] = [pathToFileURL(file).href, []];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('response', (response) => response.url() === url || faults.push(response.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults.filter((each) => !/^(data|blob):/.test(each))).toEqual([]);
    });
    await page.goto(url);
    return page;
  }

  it('shows tables, pictures, charts and formulas with no network, and reads with scripts off', async () => {
    const s = shared.fresh();
    await s.run('import pandas as pd, plotly.express as px\ndf = pd.DataFrame({"units": [20, 4242]})');
    await s.run('df');
    await s.run('df.plot().figure.savefig("saved.png")');
    await s.run('px.bar(df)');
    const outline = ['# Sales', 'It is $x^2$.', '2-4', '![Saved](saved.png) ![Gone](gone.png)'];
    const saved = await s.call('save_report', { path: 'sales.html', outline });
    expect(saved.warning).toContain('leaves out "gone.png"');
    const alone = path.join(shared.world.folder('elsewhere'), 'sales.html');
    fs.copyFileSync(saved.path, alone);

    const page = await open(alone);
    await page.locator('.plot .bars .point').first().waitFor();
    expect(await page.title()).toBe('Sales');
    expect(await page.getByRole('cell', { name: '4242' }).isVisible()).toBe(true);
    expect(await page.locator('.katex').isVisible()).toBe(true);
    const widths = await page.locator('img').evaluateAll((all) => all.map((each) => each.naturalWidth > 0));
    expect(widths).toEqual([true, true]);
    const code = page.locator('.source pre').first();
    expect(await code.isVisible()).toBe(false);
    await page.getByRole('button', { name: 'Show all code' }).click();
    expect(await code.innerText()).toContain('import pandas');

    const still = await open(alone, { javaScriptEnabled: false });
    expect(await still.locator('main').innerText()).toMatch(/Sales.*4242.*Plotly figure/s);
  });

  it("runs no script of a kernel's or of the prose, even without its policy", async () => {
    const s = shared.fresh();
    const attempt = '</pre></script><script>window.ran = 1</script><img src="x" onerror="window.ran = 1">';
    await s.run(
      `from IPython.display import *
import plotly.graph_objects as go
text = inputs["text"]  # ${attempt}
print(text)
svg = '<svg xmlns="http://www.w3.org/2000/svg" onload="top.ran = 1" width="9" height="9"/>'
display(HTML('">' + text + "<b>kept</b>"), Markdown(text), Latex(text), SVG(svg), go.Figure(layout={"title": text}))
raise ValueError(text)`,
      { inputs: { text: attempt } },
    );
    const saved = await s.call('save_report', { path: 'text.html', outline: [`# ${attempt}`, attempt, '1'] });
    for (const bypassCSP of [false, true]) {
      const page = await open(saved.path, { bypassCSP });
      await page.locator('.plot .main-svg').first().waitFor();
      expect(await page.locator('b', { hasText: 'kept' }).isVisible()).toBe(true);
      expect(await page.locator('.stdout').innerText()).toBe(attempt);
      expect(await page.evaluate(() => window.ran)).toBeUndefined();
    }
  });
});

it('writes a script that uv runs from its header alone', async () => {
  const world = newWorld();
  const server = await world.connect({ env: { ...offline, PATH: `${path.dirname(uv)}:/usr/bin:/bin` } });
  await server.call('create_env', { name: 'small', packages: ['numpy'], wait_s: 200 });
  const s = server.session('main', { env: 'small' });
  await s.run('import numpy as np\nint(np.arange(10).sum())');
  const saved = await s.call('save_report', { path: 'r.py', outline: ['1'] });
  const ran = await world.run(uv, ['run', '--python', programIn('tools', 'python'), saved.path], {
    env: offline,
  });
  expect(ran).toMatchObject({ code: 0, stdout: '45\n' });
});

it("replays under the session's confinement, whoever asks, and keeps its files inside", async () => {
  const world = newWorld();
  const outside = world.write(
    path.join(world.user, 'outside.svg'),
    '<svg xmlns="http://www.w3.org/2000/svg"/>',
  );
  fs.symlinkSync(outside, path.join(world.workspace, 'link.svg'));
  fs.symlinkSync(world.user, path.join(world.workspace, 'out'));
  const confined = (await world.connect({ args: ['--sandbox'] })).session();
  expect((await confined.run(`import os; os.path.exists("${outside}")`)).out).toBe('False');
  const request = { path: 'r.html', outline: ['![x](link.svg)', '1'], verify: true };
  for (const s of [confined, (await world.connect()).session()]) {
    const saved = await s.call('save_report', request);
    expect(saved).toMatchObject({
      verified: true,
      warning: expect.stringContaining('leaves out "link.svg"'),
    });
    expect((await s.call('save_report', { ...request, path: 'out/r.html' })).isError).toBe(true);
  }
  expect(fs.existsSync(path.join(world.user, 'r.html'))).toBe(false);
});

it("replays in an HTTP session's own folder, and saves there", async () => {
  const { ann, world } = await serve(newWorld());
  const s = (await ann.mcp()).session();
  await s.run('open("data.txt", "w").write("hers")');
  await s.run('open("/mnt/data/data.txt").read()');
  const request = { path: 'r.html', outline: ['2'], verify: true, allow_side_effects: true };
  expect((await s.call('save_report', request)).verified).toBe(true);
  expect((await s.run('"hers" in open("r.html").read()')).out).toBe('True');
  const elsewhere = path.join(world.workspace, 'r.html');
  expect((await s.call('save_report', { ...request, path: elsewhere })).isError).toBe(true);
  expect(fs.existsSync(elsewhere)).toBe(false);
});

it("replays on a remote in a new kernel, and never in a person's", async () => {
  const world = newWorld();
  const jupyter = await startRemote(world);
  const server = await world.connect();
  world.write('sub/data.txt', 'there');
  const own = server.session('own', { env: 'gpu', cwd: 'sub' });
  await own.run('import matplotlib\ntext = open("data.txt").read()');
  await own.run('unused = 1');
  await own.run('text');
  const saved = await own.call('save_report', { path: 'own.py', outline: ['3'], verify: true });
  expect(saved).toMatchObject({ verified: true, widened: false, cells: [1, 3] });
  expect(fs.readFileSync(saved.path, 'utf8')).toMatch(/"matplotlib==.*Data files: .*data\.txt/s);

  const notebook = { path: 'sub/notes.ipynb', type: 'notebook', kernel: { name: 'python3' } };
  await jupyter.api('POST', 'sessions', notebook);
  const joined = server.session('joined', { env: 'gpu:sub/notes.ipynb' });
  await joined.run('runs = globals().get("runs", 0) + 1\nruns, open("data.txt").read()');
  const request = { path: 'joined.ipynb', outline: ['1'], verify: true, allow_side_effects: true };
  expect((await joined.call('save_report', request)).verified).toBe(true);
  expect((await joined.run('runs')).out).toBe('1');
  expect(await jupyter.api('GET', 'kernels')).toHaveLength(2);
});

it('takes every earlier cell in another language, and says so', async () => {
  const world = newWorld();
  await world.run(programIn('bash', 'python'), ['-m', 'bash_kernel.install', '--user']);
  const s = (await world.connect()).session('main', { env: 'bash' });
  for (const code of ['x=20', 'y=1', 'false', 'echo $((x + 22))', 'z=1']) await s.run(code);
  const save = (file, more) => s.call('save_report', { path: file, outline: ['4'], ...more });
  const saved = await save('r.ipynb');
  expect(saved.warning).toContain('every earlier cell');
  expect(codeCells(saved.path).map(({ source }) => source)).toEqual(['x=20', 'y=1', 'echo $((x + 22))']);
  expect((await save('r.py')).error.code).toBe('python_only');
  expect((await save('r.html', { verify: true })).error.code).toBe('side_effects');
  expect((await save('r.html', { verify: true, allow_side_effects: true })).verified).toBe(true);
});
