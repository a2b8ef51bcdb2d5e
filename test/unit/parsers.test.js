// Inputs on which a fuzzer found our parsers wrong.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { programIn, root } from '../../scripts/cache.js';
import { SpoolFollower } from '../../src/kernel/transports/spool.ts';
import { parseNotebook } from '../../src/render/notebook.ts';
import { scriptCells } from '../../src/render/script.ts';
import { plain } from '../../src/outputs/screen.ts';
import { splitUnfinished } from '../../src/outputs/text.ts';

function newFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'kmx-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

describe('terminal output', () => {
  // If each backspace copied its row, this would not end.
  it('takes a million backspaces on a long row', () => {
    const row = 'x'.repeat(5e6);
    expect(plain(row + 'y\b'.repeat(1e6)) === row).toBe(true);
  });

  it('holds back an unfinished 8-bit escape', () => {
    expect(splitUnfinished('red\x9b3')).toEqual(['red', '\x9b3']);
  });
});

describe('scripts and notebooks', () => {
  it.each([
    ['x = "a"""', 2],
    ['x = "a\\\n"""', 2],
    ['x = \'a\\\n"""\'', 2],
    ['x = "a""""', 1],
    ['x = "a\\', 1],
  ])('finds %j and a mark to be %i cells, as Python does', (code, cells) => {
    expect(scriptCells(`${code}\n# %%\ny`)).toHaveLength(cells);
  });

  it('refuses a notebook whose nbformat is an object', () => {
    const bytes = Buffer.from('{"nbformat": {"toString": 1, "valueOf": 1}, "cells": []}');
    expect(() => parseNotebook(bytes, 'a.ipynb')).toThrow(/only 4 is read/);
  });
});

describe('the spool', () => {
  function follow(folder) {
    const got = [];
    new SpoolFollower(
      folder,
      ({ content }) => got.push(content.text),
      () => got.push('missed'),
    ).catchUp();
    return got;
  }

  it('passes on a repeated record once, and none whose number is absurd', () => {
    const folder = newFolder();
    const records = ['1 stdout p a', '1 stdout p a', `${'9'.repeat(400)} stdout p z`, '2 stderr p b', ''];
    fs.writeFileSync(path.join(folder, 'tape-0'), records.join('\xff'), 'latin1');
    expect(follow(folder)).toEqual(['a', 'b']);
  });

  it('has a hole where a full disk cut a record short', () => {
    const folder = newFolder();
    const script = `
import resource, types
from kernelmux_kernel.output.spool import Spool
spool = Spool(types.SimpleNamespace(path=str))
spool.record("stdout", "p", b"one")
resource.setrlimit(resource.RLIMIT_FSIZE, (30, -1))
spool.record("stdout", "p", b"two" * 10)
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
spool.record("stdout", "p", b"three")`;
    const env = { PYTHONPATH: path.join(root, 'kernels') };
    execFileSync(programIn('envs/data', 'python'), ['-B', '-c', script], { cwd: folder, env });
    expect(follow(folder)).toEqual(['one', 'missed', 'three']);
  });
});
