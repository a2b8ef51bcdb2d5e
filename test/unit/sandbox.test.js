import { expect, it } from 'vitest';
import { seatbeltOptions } from '../../src/sandbox/seatbelt.ts';
import { planMounts } from '../../src/sandbox/mounts.ts';

const same = (path) => ({ path, source: path });
const view = planMounts(
  {
    writable: ['/w")x', '/w")x/a/home/own'],
    readable: [same('/usr'), same('/usr/lib/env'), { path: '/w")x/link', source: '/secret' }],
    guarded: ['/w")x/.venv', '/elsewhere'],
    hidden: ['/w")x/a/home', '/tmp/sockets'],
  },
  () => true,
);

it('shows no more than it must, and pins the folders above what it guards', () => {
  expect(view.map(({ access, path }) => `${access} ${path}`)).toEqual([
    'read /usr',
    'write /w")x',
    'write /w")x/a',
    'read /w")x/.venv',
    'hide /w")x/a/home',
    'write /w")x/a/home/own',
  ]);
});

it("keeps paths out of macOS's profile, and denies by default", () => {
  const options = seatbeltOptions(view, false, '/s');
  const profile = options.at(-1);
  expect(options).toContain('P4=/w")x/a/home');
  expect(profile).not.toContain('/w');
  expect(profile).toMatch(/^\(version 1\)\n\(deny default\)/);
  expect(profile).toMatch(
    /allow file-read\* file-write\* \(subpath \(param "P1"[^]*deny file-write\* \(subpath \(param "P3"[^]*deny file-read-data .*"P4"[^]*allow .*"P5"/,
  );
  expect(profile).not.toContain('network-outbound');
  expect(seatbeltOptions(view, true, undefined).at(-1)).toContain('(allow network-outbound (remote ip)');
});
