/** Methods for the command line, beside the tools. A model's connection does not have them. */
import type { McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { SELF } from '../core/installation.js';
import type { Runs } from '../runs/runs.js';
import { describe } from '../sessions/control.js';
import type { Registry } from '../sessions/registry.js';
import type { Overview } from '../sessions/results.js';

/** The process that a connection is served by. */
export interface Host {
  registry: Registry;
  runs: Runs;
  stop(): Promise<void>;
}

export function addAdmin({ server }: McpServer, host: Host): void {
  const params = z.object({});
  server.setRequestHandler('kernelmux/overview', { params }, async () => {
    const sessions = host.registry
      .all()
      .map(async (session) => ({ ...(await describe(session)), workspace: session.header.workspace }));
    return {
      pid: process.pid,
      version: SELF.version,
      sessions: await Promise.all(sessions),
    } satisfies Overview;
  });
  server.setRequestHandler('kernelmux/stop', { params }, async () => {
    const kernels = host.registry.kernelCount;
    await host.stop();
    return { kernels };
  });
}
