import { expect, it } from 'vitest';
import { isNewer } from '../../src/config/versions.ts';

it.each([
  ['0.10.0', 1, '0.9.0', 2],
  ['1.0.0', 1, '1.0.0-rc.1', 2],
  ['1.0.0-rc.10', 1, '1.0.0-rc.9', 2],
  ['1.0.0', 2, '1.0.0', 1],
  ['0.1.0', 1, '', 2],
])('takes %j built at %d for newer than %j built at %d', (version, builtAt, otherVersion, otherBuiltAt) => {
  const [newer, older] = [
    { version, builtAt },
    { version: otherVersion, builtAt: otherBuiltAt },
  ];
  expect([isNewer(newer, older), isNewer(older, newer), isNewer(newer, newer)]).toEqual([true, false, false]);
});
