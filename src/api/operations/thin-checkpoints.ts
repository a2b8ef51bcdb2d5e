/** The part of `kernelmux prune` that only the supervisor can do, since it alone knows when a kernel is saving. */
import * as z from 'zod';
import type { Thinned } from '../../sessions/checkpoints/index.js';
import type { Call } from '../call.js';

/** `freedBytes` are those that a dry run has left in place, and would have deleted first. */
export const thinRequest = z.object({ dryRun: z.boolean(), freedBytes: z.number() });

export type ThinResult = Thinned;

export function thinCheckpoints(
  { sessions: { housekeeper }, caller }: Call,
  { dryRun, freedBytes }: z.infer<typeof thinRequest>,
): Promise<ThinResult> {
  return housekeeper.thin(caller, dryRun, freedBytes);
}
