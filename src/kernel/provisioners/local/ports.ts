import { once } from 'node:events';
import net from 'node:net';

/** Loopback ports that are free now. Someone else can still take one before the kernel does. */
export async function freePorts(): Promise<Record<'shell' | 'iopub' | 'stdin' | 'control' | 'hb', number>> {
  const servers = Array.from({ length: 5 }, () => net.createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const [shell = 0, iopub = 0, stdin = 0, control = 0, hb = 0] = servers.map(
    (server) => (server.address() as net.AddressInfo).port,
  );
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return { shell, iopub, stdin, control, hb };
}
