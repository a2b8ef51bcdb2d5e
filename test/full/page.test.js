/* global document, getComputedStyle, innerWidth, location, window */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { sharedServer } from '../support/world.js';

const shared = sharedServer();
let browser;

beforeAll(async () => {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  browser = await chromium.launch({
    executablePath,
    env: { HOME: shared.world.folder('browser'), PATH: process.env.PATH },
  });
});
afterAll(() => browser?.close());

async function linkTo(...args) {
  return JSON.parse((await shared.world.cli(['open', ...args, '--json'])).stdout).url;
}

/** Fails the test if the page throws, or gets anything from another server. */
async function open(s, options) {
  const url = await linkTo((await s.call('read_history')).session);
  const page = await browser.newPage(options);
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'response',
    (response) =>
      /^(data|blob):/.test(response.url()) ||
      response.url().startsWith(new URL(url).origin) ||
      faults.push(response.url()),
  );
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  await page.locator('.cell').first().waitFor();
  const press = (name) => page.getByRole('button', { name, exact: true }).click();
  const confirm = async (name, button = name) => {
    await press(name);
    await page.getByRole('dialog').getByRole('button', { name: button }).click();
  };
  return { page, press, confirm, sees: (text) => page.getByText(text).first().waitFor() };
}

it('shows each kind of output, as it comes', async () => {
  const [s, gate] = [shared.fresh(), shared.world.gate()];
  await s.run('import pandas as pd; frame = pd.DataFrame({"price": [41, 42]}); frame');
  const { page, sees } = await open(s);
  await page.getByRole('cell', { name: '42' }).waitFor();
  expect(await page.locator('.hljs-keyword').first().textContent()).toBe('import');
  expect(await page.locator('nav a').textContent()).toMatch(/idle.*default · [\d.]+ MB/);
  await page.locator('aside').getByText('pandas.DataFrame 2×1').waitFor();

  await s.start(`print("sooner".upper())\n${gate.code}; print("later".upper())`);
  await sees('SOONER');
  gate.open();
  await sees('LATER');
  await s.run(
    String.raw`from IPython.display import *; display(Markdown("## Title\n$5 or $6, $a_1 * b_2$"), Math(r"\frac12"))`,
  );
  await page.getByRole('heading', { name: 'Title' }).waitFor();
  await expect.poll(() => page.locator('.katex').count()).toBe(2);
  await s.run('1 / 0', { note: '### Why <img src=x onerror="throw 1">' });
  await page.locator('.note').getByRole('heading', { name: 'Why' }).waitFor();
  await sees('ZeroDivisionError: division by zero');

  await s.run('import matplotlib.pyplot as plt; plt.figure(figsize=(30, 2)); plt.plot([1]);');
  await page.getByTitle('Show at full size').click();
  await expect
    .poll(() =>
      page
        .locator('dialog img')
        .evaluate((image) => image.width > 2000 && image.width === image.naturalWidth),
    )
    .toBe(true);
  await page.keyboard.press('Escape');

  await s.run('import plotly.express as px; px.bar(x=["only"], y=[1234])');
  const plot = page.frameLocator('iframe.plot');
  await plot.locator('.bars .point').hover({ force: true });
  await plot.locator('.hovertext').getByText('y=1234').waitFor();

  await s.run(
    'display({"application/vnd.vegalite.v5+json": {"mark": "point", "data": {"values": [{}]}}}, raw=True)',
  );
  const chart = page.getByAltText(/^Vega-Lite chart/);
  await expect.poll(() => chart.evaluate((image) => image.naturalWidth)).toBeGreaterThan(0);
});

it('lets a person act, asks before anything destructive, and tells the model', async () => {
  const s = shared.fresh();
  await s.runAndSave('x = 1; open("made é.txt", "w").write("bytes"); None');
  const { page, press, confirm, sees } = await open(s);
  await page.getByLabel('Your cell').fill('x = input("How many?")');
  await page.keyboard.press('Shift+Enter');
  await page.getByLabel('How many?').fill('seven');
  await page.keyboard.press('Enter');
  await page.locator('aside').getByText("'seven'").waitFor();
  expect(await s.run('x')).toMatchObject({
    out: "'seven'",
    warning: expect.stringMatching(/A person ran cell 2: "x = input.*A person answered the prompt of cell 2/),
  });

  await s.start('while True: pass');
  await confirm('Interrupt');
  await sees('Cell 4 is stopped');
  await press('Checkpoints');
  await confirm('Restore cell 1', 'Restore');
  await sees('as they were after cell 1');
  await confirm('Reset', 'Cancel');
  expect(await s.run('x')).toMatchObject({
    out: '1',
    warning: expect.stringMatching(/A person interrupted cell 4.*A person restored/),
  });
  await confirm('Reset');
  await sees('The session was reset here');
  expect((await s.call('inspect')).warning).toContain('A person reset');
  await confirm('Undo');
  await sees('Undid the reset');

  const downloaded = async (button) => {
    const [download] = await Promise.all([page.waitForEvent('download'), press(button)]);
    return [download.suggestedFilename(), fs.readFileSync(await download.path(), 'utf8')];
  };
  expect(JSON.parse((await downloaded('Download'))[1]).cells[1].source).toContain('x = 1');
  await press('Files');
  expect((await downloaded('made é.txt'))[1]).toBe('bytes');
  expect((await shared.world.cli(['audit'])).stdout).toMatch(/page +reset/);
});

it("runs no script of a kernel's, and lets its markup reach nothing", async () => {
  const visits = [];
  const bait = http.createServer((request, response) => (visits.push(request.url), response.end()));
  await once(bait.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => bait.close());
  const url = `http://127.0.0.1:${bait.address().port}`;
  const code = `top.ran = 1; fetch('${url}/' + sessionStorage.token)`;
  const html = `<b>shown</b><script>${code}</script><img src="${url}/img" onerror="${code}"><a href="javascript:${code}">link</a><iframe srcdoc="<script>${code}</script>"></iframe><form action="${url}"><button>go</button></form><style>@import "${url}/css"; button, :host { display: none; background: url(${url}/bg) } :host { display: block !important; position: fixed !important; inset: 0; z-index: 9; min-height: 2em }</style>`;
  const s = shared.fresh();
  await s.run(
    'for mime in ["text/html", "text/markdown", "text/latex", "application/javascript"]: display({mime: inputs["html"]}, raw=True)\ndisplay({"image/svg+xml": inputs["svg"]}, raw=True); print(inputs["html"])\ndisplay({"application/vnd.plotly.v1+json": {"data": [{"y": [1]}], "layout": {"title": {"text": inputs["html"]}}}}, raw=True)',
    {
      inputs: {
        html,
        svg: `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="${code}"/>`,
      },
    },
  );
  const { page, confirm, sees } = await open(s);
  await sees('Scripts and frames in this output are left out');
  await page.locator('.picture img').waitFor();
  await page.frameLocator('iframe.plot').locator('.main-svg').first().waitFor();
  expect(
    await page.locator('.markup').locator('script, iframe, form, [onerror], [href^=javascript]').count(),
  ).toBe(0);
  const frame = page.frames().find((each) => each.url().endsWith('/plot.html'));
  const reach = () =>
    Promise.allSettled([(async () => window.parent.sessionStorage.token)(), fetch('/api/sessions')]).then(
      (all) => all.map(({ status }) => status),
    );
  expect(await frame.evaluate(reach)).toEqual(['rejected', 'rejected']);
  await confirm('Reset', 'Cancel'); // Nothing hides or covers the buttons.
  expect([await page.evaluate(() => [window.ran, location.href.includes('token')]), visits]).toEqual([
    [undefined, false],
    [],
  ]);
});

it('needs its token, and gives the browser a link that works once', async () => {
  const { world } = shared;
  const { origin, hash } = new URL(await linkTo());
  const authorization = `Bearer ${new URLSearchParams(hash.slice(1)).get('token')}`;
  const status = async (headers) =>
    (await once(http.get(`${origin}/api/sessions`, { headers }), 'response'))[0].resume().statusCode;
  expect(
    await Promise.all(
      [{}, { authorization, host: 'evil.test' }, { authorization, origin: 'null' }, { authorization }].map(
        status,
      ),
    ),
  ).toEqual([401, 403, 403, 200]);
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  await page.goto(origin);
  await page.getByText('This page needs its link').waitFor();

  const noted = path.join(world.root, 'opened');
  const BROWSER = world.write(path.join(world.root, 'browser.sh'), `#!/bin/sh\nprintf %s "$1" > ${noted}`, {
    mode: 0o755,
  });
  await world.cli(['open'], { env: { BROWSER } });
  const link = await world.until(() => fs.existsSync(noted) && fs.readFileSync(noted, 'utf8'));
  await page.goto(link);
  await page.getByText('No sessions yet').waitFor();
  expect([link.includes(authorization.slice(7)), (await fetch(link)).status]).toEqual([false, 404]);
});

it('finds the next supervisor by itself', async () => {
  const s = shared.fresh();
  await s.run('x = "after".upper()');
  const { page, sees } = await open(s);
  await shared.world.cli(['stop']);
  await sees('Reconnecting');
  await shared.world.until(async () => (await s.run('print(x)')).status === 'ok');
  await sees('AFTER');
  await page.getByText('Reconnecting').waitFor({ state: 'detached' });
});

it('draws only a window of 5,000 cells, and goes to any', async () => {
  const s = shared.fresh({ env: 'six' });
  const notebook = shared.world.write(
    'long.py',
    Array.from({ length: 5000 }, (_, i) => `# %%\n${i + 1} * 1000\n`).join(''),
  );
  expect((await s.call('run_notebook', { path: notebook, env: 'six', wait_s: 220 })).cell).toBe(5000);
  const { page, press, sees } = await open(s);
  await sees('5000000');
  await page.getByLabel('Go to cell').fill('2500');
  await page.keyboard.press('Enter');
  await sees('2500000');
  expect(await page.locator('.cell').count()).toBeLessThan(100);
  await press('2,459 earlier cells');
  await sees('2420000');
  await press('Latest');
  await sees('5000000');
});

it('works from the keyboard, in a narrow window, in both themes', async () => {
  const s = shared.fresh();
  await s.run('import pandas as pd; print("wide " * 99); pd.DataFrame([range(40)])');
  const { page, sees } = await open(s, { viewport: { width: 360, height: 640 }, colorScheme: 'dark' });
  const tabTo = async (name) => {
    for (let presses = 0; presses < 40; presses++) {
      await page.keyboard.press('Tab');
      if (
        await page.evaluate(
          (wanted) => (document.activeElement.ariaLabel ?? document.activeElement.textContent) === wanted,
          name,
        )
      )
        return;
    }
    throw new Error(`Tab never reached ${name}`);
  };
  await tabTo('Your cell');
  await page.keyboard.type('6 * 7000');
  await page.keyboard.press('Control+Enter');
  await sees('42000');
  expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
  await tabTo('Details');
  await page.keyboard.press('Enter');
  await page.locator('aside').getByText('pandas').waitFor();
  await tabTo('All sessions');
  await page.keyboard.press('Enter');
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect(await background()).toBe('rgb(20, 23, 28)');
  await page.getByLabel('Theme').selectOption('light');
  await expect.poll(background).toBe('rgb(255, 255, 255)');
});
