/** The routes that say what works on this server. */
import * as z from 'zod';
import getHealth from '../../api/tools/get-health.js';
import { listLibraries as librariesHere } from '../../api/operations/list-libraries.js';
import { jsonResponse } from './responses.js';
import { defineRoute } from './route.js';

const runtime = z.object({
  version: z.string().optional(),
  packages: z.array(z.object({ name: z.string(), version: z.string() })),
});

export const showHealth = defineRoute(
  {
    method: 'get',
    path: '/health',
    operationId: 'health',
    summary: 'Report what works here, as get_health does.',
    responses: jsonResponse(z.object(getHealth.output)),
  },
  async (c) => {
    const { call } = c.var;
    return c.json((await call.api.run(call, getHealth.run, {})).data);
  },
);

export const listLibraries = defineRoute(
  {
    method: 'get',
    path: '/libraries',
    operationId: 'libraries',
    summary: 'List each language that can be run, with the packages beyond its standard library.',
    responses: jsonResponse(z.record(z.string(), runtime)),
  },
  async (c) => c.json(await c.var.call.api.run(c.var.call, librariesHere)),
);
