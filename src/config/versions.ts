/** Which of two installations is the newer. The relay loads this only when it has two to compare. */
import compare from 'semver/functions/compare.js';
import valid from 'semver/functions/valid.js';
import type { Installation } from './installation.js';

/** A version that cannot be read is the oldest. Of two builds of one version, the later is the newer. */
export function isNewer(a: Installation, b: Installation): boolean {
  const order = compare(valid(a.version) ?? '0.0.0', valid(b.version) ?? '0.0.0');
  return (order || a.builtAt - b.builtAt) > 0;
}
