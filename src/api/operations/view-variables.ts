/** A session's variables for a viewer. Unlike `inspect`, it neither wakes the session nor keeps it awake. */
import { failed } from '../../kernel/protocol.js';
import { describeFailure } from '../../replies/errors/kernels.js';
import { within } from '../../util/time.js';
import type { Call } from '../call.js';
import { sessionWithId } from '../common/lookup.js';
import type { Variable } from '../tools/inspect.js';

const PATIENCE_MS = 5000;

export type VariablesView = { variables: Variable[]; total: number } | { failure: string };

export async function viewVariables(call: Call, id: string): Promise<VariablesView> {
  const { kernel, phase } = sessionWithId(call, id);
  if (phase.name !== 'ready' || !kernel?.instrumented) return { failure: 'there is no Python kernel to ask' };
  const listing = (await within(PATIENCE_MS, kernel.request('list_variables', {}))) ?? failed('unreachable');
  return 'failure' in listing ? { failure: describeFailure(listing.failure) } : listing;
}
