import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { codesIn, errorCodeTables } from '../../scripts/error-codes.js';

function folderWith(source) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'kmx-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  fs.writeFileSync(path.join(folder, 'errors.ts'), source);
  return folder;
}

it('finds each code once, however the call is laid out', () => {
  const source = `export function problem(code) {}
    const all = [problem('a', '', ''), { ...problem(\n  'b_c',\n  '', '') }, problem('a', '', '')];`;
  expect(codesIn(folderWith(source))).toEqual(['a', 'b_c']);
});

it('refuses a code that it cannot read', () => {
  expect(() => codesIn(folderWith("problem(late ? 'a' : 'b', '', '')"))).toThrow('errors.ts');
});

it('refuses a code with no entry', () => {
  expect(() => errorCodeTables(['a', 'b'], { Group: { a: ['', ''] } })).toThrow(/Add to .*: b$/);
});

it('refuses an entry with no code', () => {
  expect(() => errorCodeTables([], { Group: { a: ['', ''] } })).toThrow(/Remove from .*: a$/);
});
