/** Methods for the command line, beside the tools. A model's connection does not have them. */
import type { McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { Caller } from '../../config/caller.js';
import { problemOf } from '../../replies/errors/index.js';
import { SELF } from '../../config/installation.js';
import type { Runs } from '../../runs/runs.js';
import { describe } from '../../sessions/control.js';
import type { Registry } from '../../sessions/registry.js';
import type { Overview } from '../../sessions/results.js';
import { audited } from '../../store/audit.js';

const serveSettings = z.object({
  host: z.string(),
  port: z.int(),
  hosts: z.array(z.string()),
  origins: z.array(z.string()),
  sandbox: z.boolean(),
});
export type ServeSettings = z.infer<typeof serveSettings>;

/** The process that a connection is served by. */
export interface Host {
  registry: Registry;
  runs: Runs;
  /** Only the shared supervisor has these, and only a person's connection asks for them. */
  admin?: {
    stop(): Promise<void>;
    /** Listens for as long as this connection lasts. Resolves with the URL. */
    serve(settings: ServeSettings): Promise<string>;
    /** Resolves with the page's links, to a session by its id or to the list. */
    open(id: string | undefined): Promise<{ url: string; once: string }>;
  };
}

export function addAdmin({ server }: McpServer, { registry, admin }: Host, caller: Caller): void {
  if (!admin) return;
  const add = <Params extends z.ZodObject>(
    name: string,
    params: Params,
    work: (given: z.infer<Params>) => Promise<object>,
  ): void => {
    server.setRequestHandler(`kernelmux/${name}`, { params: params }, async (given) => {
      const logAs = audited(caller, 'cli', { tool: name });
      try {
        const result = await work(given as z.infer<Params>);
        logAs('ok');
        return { ...result };
      } catch (error) {
        logAs(problemOf(error).code);
        return { refused: problemOf(error) };
      }
    });
  };
  add('overview', z.object({}), async (): Promise<Overview> => {
    const sessions = registry
      .all()
      .map(async (session) => ({ ...(await describe(session)), workspace: session.header.workspace }));
    return { pid: process.pid, version: SELF.version, sessions: await Promise.all(sessions) };
  });
  add('stop', z.object({}), async () => {
    const kernels = registry.kernelCount;
    await admin.stop();
    return { kernels };
  });
  add('open', z.object({ session: z.string().optional() }), ({ session }) =>
    admin.open(session === undefined ? undefined : registry.get(caller, session).header.id),
  );
  add('serve', serveSettings, async (settings) => ({ url: await admin.serve(settings) }));
}
