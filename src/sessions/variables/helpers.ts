/** A short account of a kernel's variables. */
import { within } from '../../util/time.js';
import type { Kernel } from '../../kernel/types.js';
import { mainVariables } from './words.js';

const SUMMARY_MS = 1000;

/** Its main variables in words, of those set before a cell. Undefined if it cannot say soon. */
export async function summaryOf(kernel: Kernel, before = Infinity): Promise<string | undefined> {
  const listing = await within(SUMMARY_MS, kernel.request('list_variables', {}));
  if (!listing || 'failure' in listing) return undefined;
  const earlier = listing.variables.filter(({ cell = 0 }) => cell < before);
  return mainVariables(earlier, listing.total - listing.variables.length + earlier.length);
}
