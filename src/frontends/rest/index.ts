/** Every REST route. */
import * as z from 'zod';
import getHealth from '../../api/tools/get-health.js';
import { describe, shutdown } from '../../sessions/control.js';
import { exec, execStream } from './exec.js';
import { deleteFile, download, listFiles } from './files.js';
import { openApi } from './openapi.js';
import { defineRoute, type Route } from './route.js';
import { userQuery } from './schemas.js';
import { enter } from './sessions.js';
import { upload } from './upload.js';

const runtime = z.object({
  version: z.string().optional(),
  packages: z.array(z.object({ name: z.string(), version: z.string() })),
});

export const ROUTES: Route[] = [
  exec,
  execStream,
  upload,
  listFiles,
  download,
  deleteFile,
  defineRoute({
    method: 'DELETE',
    path: '/sessions/{session_id}',
    name: 'deleteSession',
    summary: 'Shut a session down.',
    query: userQuery,
    reply: { schema: z.object({ status: z.literal('deleted') }) },
    run: async (call) => {
      const { name } = enter(call, call.http.req.param('session_id') ?? '').header;
      await shutdown(call, name);
      return { status: 'deleted' };
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/health',
    name: 'health',
    summary: 'Report what works here, as get_health does.',
    reply: { schema: z.object(getHealth.output) },
    run: async ({ caller, registry }) =>
      registry.envs.health(caller, await Promise.all(registry.ownedBy(caller).map(describe))),
  }),
  defineRoute({
    method: 'GET',
    path: '/libraries',
    name: 'libraries',
    summary: 'List each language that can be run, with the packages beyond its standard library.',
    reply: { schema: z.record(z.string(), runtime) },
    run: ({ caller, registry }) => registry.envs.libraries(caller),
  }),
  defineRoute({
    method: 'GET',
    path: '/openapi.json',
    name: 'openapi',
    summary: 'Describe these routes.',
    reply: { schema: z.looseObject({}) },
    run: () => Promise.resolve(openApi(ROUTES)),
  }),
];
