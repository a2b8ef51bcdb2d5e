/** What `kernelmux serve` opens: MCP and REST, behind tokens. */
import os from 'node:os';
import { Hono } from 'hono';
import type { Caller } from '../config/caller.js';
import { confinedCaller } from '../config/confinement.js';
import { fail, problems } from '../replies/errors/index.js';
import { requireSandbox } from '../envs/tools.js';
import type { Host, ServeSettings } from '../frontends/mcp/admin.js';
import { listen, type App, type Listener } from '../frontends/http/listen.js';
import { McpEndpoint } from '../frontends/mcp/http.js';
import { checkHost, checkOrigin } from '../frontends/http/origins.js';
import { Owners } from '../frontends/http/owners.js';
import { ROUTES } from '../frontends/rest/index.js';
import { serveRoute } from '../frontends/rest/route.js';

export async function serveHttp(host: Host, operator: Caller, settings: ServeSettings): Promise<Listener> {
  if (settings.sandbox) requireSandbox(confinedCaller(operator));
  const owners = new Owners(operator, settings.sandbox);
  const mcp = new McpEndpoint(host);
  const hosts = [settings.host, os.hostname(), ...settings.hosts].map((name) => name.toLowerCase());
  const app: App = new Hono();
  app.use(async (c, next) => {
    checkHost(c, hosts);
    return checkOrigin(c, settings.origins) ? c.body(null, 204) : next();
  });
  app.all('/mcp', (c) => mcp.handle(c, owners.admit(c, 'mcp-http')));
  for (const route of ROUTES)
    app.on(route.method, route.path.replace(/\{(\w+)\}/g, ':$1'), (c) => serveRoute(route, c, host, owners));
  for (const { path } of ROUTES) {
    app.all(path.replace(/\{(\w+)\}/g, ':$1'), (c) => {
      const allowed = ROUTES.filter((each) => each.path === path)
        .map(({ method }) => method)
        .join(', ');
      c.env.outgoing.setHeader('Allow', allowed);
      fail(problems.wrongMethod(allowed));
    });
  }
  const listener = await listen(app, settings.host, settings.port);
  return {
    ...listener,
    close: () => {
      listener.close();
      mcp.close();
    },
  };
}
