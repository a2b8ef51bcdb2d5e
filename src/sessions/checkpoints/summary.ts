import type { Kernel } from '../../kernel/types.js';
import { within } from '../../util/time.js';
import type { VariableSummary } from '../events.js';

const MAIN_VARIABLES = 8;
const PATIENCE_MS = 1000;

/** A kernel's main variables, of those set before a cell. Undefined if it cannot say soon. */
export async function summaryOf(
  kernel: Pick<Kernel, 'request'>,
  before = Infinity,
): Promise<VariableSummary | undefined> {
  const listing = await within(PATIENCE_MS, kernel.request('list_variables', {}));
  if (!listing || 'failure' in listing) return undefined;
  const earlier = listing.variables.filter(({ cell = 0 }) => cell < before);
  return {
    // Data has a size, and modules and definitions have none.
    main: earlier
      .toSorted((a, b) => (b.size_bytes ?? -1) - (a.size_bytes ?? -1))
      .slice(0, MAIN_VARIABLES)
      .map(({ name, type, shape }) => ({ name, type, shape })),
    total: listing.total - listing.variables.length + earlier.length,
  };
}
