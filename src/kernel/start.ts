/** Starts or adopts a kernel, here or on another machine. The heavy libraries load on first use. */
import { once } from 'node:events';
import { prepareEnv } from '../envs/prepare.js';
import type { KernelRecord } from '../store/records.js';
import type { Adopted, Kernel, KernelListener, StartRequest } from './types.js';

let local: typeof import('./pool.js') | undefined;

/** Undefined if it was called off. */
export async function startKernel(
  request: StartRequest,
  listener: KernelListener,
): Promise<Kernel | undefined> {
  const { header, caller, signal, report } = request;
  if (header.env.remote)
    return (await import('./provisioners/remote/start.js')).startRemoteKernel(
      request,
      header.env.remote,
      listener,
    );
  const calledOff = once(signal, 'abort').then(() => undefined);
  const env = await Promise.race([prepareEnv(header.env, caller, report, header.sandbox), calledOff]);
  local ??= await import('./pool.js');
  return env && local.takeKernel(request, env, listener);
}

export async function adoptKernel(
  home: string,
  record: KernelRecord,
  listener: KernelListener,
): Promise<Adopted | undefined> {
  if (record.remote)
    return (await import('./provisioners/remote/start.js')).adoptRemoteKernel(
      record,
      record.remote,
      listener,
    );
  return (await import('./provisioners/local/adopt.js')).adoptLocalKernel(home, record, listener);
}

export async function endSpares(): Promise<void> {
  await local?.endSpares();
}
