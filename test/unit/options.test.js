import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { readOptions } from '../../src/config/options.ts';

function read(config, flags = {}, variables = {}) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'kmx-'));
  onTestFinished(() => fs.rmSync(home, { recursive: true }));
  fs.writeFileSync(path.join(home, 'config.json'), config);
  return readOptions({ home, ...flags }, { platform: 'linux', userHome: '/home/a', variables }, home);
}

const sample = fs.readFileSync(path.join(import.meta.dirname, '../fixtures/config-1.json'), 'utf8');

it('prefers the flag, then the variable, then the file', () => {
  const variables = { KERNELMUX_MAX_IMAGES: '2', KERNELMUX_RESULTS: '' };
  expect(read(sample)).toMatchObject({
    maxImages: 1,
    envsDir: '/home/a/conda',
    toolsets: ['core'],
    results: 'text',
    ephemeral: true,
  });
  expect(read(sample, {}, variables)).toMatchObject({ maxImages: 2, results: 'text' });
  expect(read(sample, { 'max-images': '3' }, variables).maxImages).toBe(3);
});

it.each([
  ['a byte order mark', `\ufeff${sample}`],
  ['UTF-16, as PowerShell writes', Buffer.from(`\ufeff${sample.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['keys in other spellings', '{"maxImages": "1", "envs_dir": null}'],
])('reads a config with %s', (_, config) => {
  expect(read(config).maxImages).toBe(1);
});

it.each([
  ['{"max-imgs": 1}', /"max-imgs" in .*config.json is not an option/],
  ['{"results": "json"}', /must be one of structured, text, not "json"/],
  ['{"version": 2}', /has version 2/],
  ['{"a": ', /cannot be read as JSON/],
])('refuses %s', (config, message) => {
  expect(() => read(config)).toThrow(message);
});
