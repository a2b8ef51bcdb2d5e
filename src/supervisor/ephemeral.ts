/** The supervisor inside the spawned process: one client, and kernels that end with it. */
import type { Caller } from '../config/caller.js';
import { Envs } from '../envs/index.js';
import { KernelFactory } from '../kernel/factory.js';
import { serveMcp } from '../frontends/mcp/server.js';
import { Runs } from '../runs/runs.js';
import { Registry } from '../sessions/registry.js';
import { becomeServer } from './process.js';

export function serveEphemeral(caller: Caller): void {
  const { home } = caller.options;
  becomeServer(home);
  const envs = new Envs();
  const kernels = new KernelFactory(envs);
  const registry = new Registry(home, true, envs, kernels);
  const runs = new Runs(home, true, kernels);
  runs.meet(caller);
  serveMcp({ registry, runs }, caller, process.stdin, process.stdout);

  const end = (): void =>
    void runs
      .stopAll()
      .then(() => registry.removeAll())
      .finally(() => process.exit(0));
  process.stdin.on('end', end).on('close', end).on('pause', end);
  process.stdout.on('error', end);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, end);
}
