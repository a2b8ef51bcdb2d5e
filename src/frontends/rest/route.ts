/** A route is a declaration, from which OpenAPI is made too, and a thin handler. */
import type * as z from 'zod';
import { fail, problemOf, problems } from '../../replies/errors/index.js';
import type { Host } from '../mcp/admin.js';
import type { RunCall } from '../../runs/calls.js';
import { audited, type Subject } from '../../store/audit.js';
import { jsonBody, type HttpContext } from '../http/listen.js';
import type { Owners } from '../http/owners.js';

export interface RestCall extends RunCall {
  http: HttpContext;
  /** For the audit log. */
  subject: Subject & { outcome?: string };
  /** Narrows the caller to a user that the body names. */
  asUser(user: string | null | undefined): void;
}

export interface Route<Body = unknown, Query = unknown> {
  method: 'GET' | 'POST' | 'DELETE';
  path: string;
  name: string;
  summary: string;
  query?: z.ZodType<Query> & Pick<z.ZodObject, 'shape'>;
  json?: z.ZodType<Body>;
  /** Only described: the handler reads the form as it arrives. */
  form?: z.ZodObject;
  /** JSON unless `type` says otherwise. */
  reply: { schema?: z.ZodType; type?: string };
  run(call: RestCall, given: { body: Body; query: Query }): Promise<object>;
}

export function defineRoute<Body, Query>(route: Route<Body, Query>): Route {
  return route;
}

export function parsed<Value>(schema: z.ZodType<Value>, value: unknown): Value {
  const { data, error } = schema.safeParse(value);
  const [issue] = error?.issues ?? [];
  return issue
    ? fail(problems.badBody(`${issue.path.join('.') || 'the body'}: ${issue.message}`))
    : (data as Value);
}

export async function serveRoute(
  route: Route,
  http: HttpContext,
  { registry, runs }: Host,
  owners: Owners,
): Promise<Response> {
  const caller = owners.admit(http, 'rest');
  const call: RestCall = {
    registry,
    runs,
    caller,
    signal: http.req.raw.signal,
    cancelled: () => false,
    http,
    subject: { tool: `${route.method} ${route.path}` },
    asUser: (user) => (call.caller = owners.asUser(call.caller, user)),
  };
  const began = Date.now();
  const logAs = (outcome: string): void => audited(call.caller, 'rest', call.subject, began)(outcome);
  try {
    const query = route.query && parsed(route.query, http.req.query());
    const body =
      route.json &&
      parsed(
        route.json,
        (await jsonBody(http, caller.options.maxBodyBytes)) ??
          fail(problems.badBody('the body is not a JSON object')),
      );
    const reply = await route.run(call, { body, query });
    logAs(call.subject.outcome ?? 'ok');
    return reply instanceof Response ? reply : Response.json(reply);
  } catch (error) {
    logAs(call.signal.aborted ? 'disconnected' : problemOf(error).code);
    // Hono passes on only what is an Error.
    throw error instanceof Error ? error : new Error(String(error));
  }
}
