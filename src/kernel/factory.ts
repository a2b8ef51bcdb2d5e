/** Starts and adopts kernels, here or on another machine. ZeroMQ and the Jupyter client load on first use. */
import { once } from 'node:events';
import type { Envs } from '../envs/index.js';
import type { KernelRecord } from '../store/records.js';
import type { KernelPool } from './pool.js';
import { Traffic } from './transports/traffic.js';
import type { Adopted, Kernel, KernelListener, StartRequest } from './types.js';

export class KernelFactory {
  private readonly traffic = new Traffic();
  private pool: KernelPool | undefined;

  constructor(private readonly envs: Envs) {}

  /** Undefined if the request's signal cancelled it. */
  async start(request: StartRequest, listener: KernelListener): Promise<Kernel | undefined> {
    const { header, caller, signal, report } = request;
    if (header.env.remote) {
      const { startRemoteKernel } = await import('./provisioners/remote/start.js');
      return startRemoteKernel(request, header.env.remote, listener);
    }
    const cancelled = once(signal, 'abort').then(() => undefined);
    const env = await Promise.race([
      this.envs.prepare(header.env, caller, report, header.sandbox),
      cancelled,
    ]);
    const { KernelPool } = await import('./pool.js');
    this.pool ??= new KernelPool({ envs: this.envs, traffic: this.traffic });
    return env && this.pool.take(request, env, listener);
  }

  /** Takes over a kernel that an earlier supervisor started. Undefined if no trace of it is left. */
  async adopt(home: string, record: KernelRecord, listener: KernelListener): Promise<Adopted | undefined> {
    if (record.remote) {
      const { adoptRemoteKernel } = await import('./provisioners/remote/start.js');
      return adoptRemoteKernel(record, record.remote, listener);
    }
    const { adoptLocalKernel } = await import('./provisioners/local/adopt.js');
    return adoptLocalKernel(home, record, this.traffic, listener);
  }

  /** Ends the spares and the fork servers. A later start makes new ones. */
  async endSpares(): Promise<void> {
    await this.pool?.clear();
  }
}
