/** OpenAPI 3.1, from the schemas that the routes check their requests with. */
import * as z from 'zod';
import { SELF } from '../../config/installation.js';
import { OTHER_STATUS, STATUSES } from '../http/listen.js';
import type { Route } from './route.js';
import { errorReply } from './schemas.js';

function schemaOf(type: z.core.$ZodType): object {
  return { ...z.toJSONSchema(type, { io: 'input' }), $schema: undefined };
}

function operationOf({ name, summary, path, query, json, form, reply }: Route): object {
  const inPath = Array.from(path.matchAll(/\{(\w+)\}/g), ([, each]) => ({
    name: each,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  const inQuery = Object.entries<z.core.$ZodType>(query?.shape ?? {}).map(([each, type]) => ({
    name: each,
    in: 'query',
    schema: schemaOf(type),
  }));
  const body = json ?? form;
  const failures = Object.entries({
    ...STATUSES,
    [OTHER_STATUS]: ['a kernel, env or sandbox that cannot be had'],
  }).map(([status, codes]): [string, object] => [
    status,
    {
      description: codes.join(', '),
      content: { 'application/json': { schema: { $ref: '#/components/schemas/Error' } } },
    },
  ]);
  return {
    operationId: name,
    summary,
    parameters: [...inPath, ...inQuery],
    requestBody: body && {
      required: true,
      content: { [json ? 'application/json' : 'multipart/form-data']: { schema: schemaOf(body) } },
    },
    responses: {
      200: {
        description: 'Done.',
        content: {
          [reply.type ?? 'application/json']: { schema: reply.schema ? schemaOf(reply.schema) : {} },
        },
      },
      ...Object.fromEntries(failures),
    },
  };
}

export function openApi(routes: Route[]): object {
  const paths: Record<string, object> = {};
  for (const route of routes)
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(route) };
  return {
    openapi: '3.1.0',
    info: { title: 'kernelmux', version: SELF.version },
    security: [{ bearer: [] }, { apiKey: [] }],
    components: {
      schemas: { Error: schemaOf(errorReply) },
      securitySchemes: {
        bearer: { type: 'http', scheme: 'bearer' },
        apiKey: { type: 'apiKey', in: 'header', name: 'x-api-key' },
      },
    },
    paths,
  };
}
