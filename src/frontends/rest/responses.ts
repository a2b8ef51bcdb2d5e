/** The `responses` of a route: its own 200, and the errors that every route shares. */
import type { RouteConfig } from '@hono/zod-openapi';
import type * as z from 'zod';
import { OTHER_STATUS, STATUSES } from '../http/listen.js';
import { errorReply } from './schemas.js';

const FAILURES: object = Object.fromEntries(
  Object.entries({ ...STATUSES, [OTHER_STATUS]: ['a kernel, env or sandbox that cannot be had'] }).map(
    ([status, codes]) => [
      status,
      { description: codes.join(', '), content: { 'application/json': { schema: errorReply } } },
    ],
  ),
);

export function jsonResponse<Schema extends z.ZodType>(
  schema: Schema,
): { 200: { description: string; content: { 'application/json': { schema: Schema } } } } {
  return { 200: { description: 'Done.', content: { 'application/json': { schema } } }, ...FAILURES };
}

/** For a handler that streams its reply. */
export function rawResponse(type: string): RouteConfig['responses'] {
  return { 200: { description: 'Done.', content: { [type]: { schema: {} } } }, ...FAILURES };
}
