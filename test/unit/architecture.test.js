import fs from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { root } from '../../scripts/cache.js';
import { TRANSITIONS } from '../../src/sessions/kernel-manager.ts';

const page = fs.readFileSync(path.join(root, 'docs/architecture.md'), 'utf8');
const namesIn = (text) => [...text.matchAll(/`([^`\n]+)`/g)].map(([, name]) => name);

it('names only files that exist, with their folders', () => {
  const files = namesIn(page).filter((name) => /^[\w/-]+\/[\w-]+\.(ts|py)$/.test(name));
  const exists = (file) =>
    ['.', 'src', 'kernels/kernelmux_kernel'].some((base) => fs.existsSync(path.join(root, base, file)));
  expect(files.length).toBeGreaterThan(50);
  expect(files.filter((file) => !exists(file))).toEqual([]);
});

it("shows every transition of a kernel's state machine, and no other", () => {
  const rows = [...page.matchAll(/^\| (`(?:stop|start|restoring|ready)[^|]*)\|([^|]*)\|/gm)];
  const shown = rows.flatMap(([, from, to]) =>
    namesIn(from).flatMap((a) => namesIn(to).map((b) => `${a} ${b}`)),
  );
  const real = Object.entries(TRANSITIONS).flatMap(([a, targets]) => targets.map((b) => `${a} ${b}`));
  expect(shown.sort()).toEqual(real.sort());
});
