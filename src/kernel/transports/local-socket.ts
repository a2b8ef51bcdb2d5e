/** Lets `KernelConnection` drive a local kernel: ZeroMQ in the shape of a WebSocket. */
import { ServerConnection } from '@jupyterlab/services/lib/serverconnection.js';
import { log } from '../../util/log.js';
import type { Message } from '../messages.js';

export interface LocalSocket {
  settings: ServerConnection.ISettings;
  /** Call once the connection is made. */
  open(): void;
  deliver: (message: Message) => void;
}

export function localSocket(send: (message: Message) => void): LocalSocket {
  const socket = {
    protocol: '',
    onopen: (): void => undefined,
    onmessage: undefined as ((event: { data: Message }) => void) | undefined,
    send,
    close: (): void => undefined,
  };
  function WebSocket(): typeof socket {
    return socket;
  }
  const same = <T>(value: T): T => value;
  const overrides: unknown = { WebSocket, serializer: { serialize: same, deserialize: same } };
  return {
    settings: ServerConnection.makeSettings({
      baseUrl: 'http://localhost/',
      token: '',
      fetch: () => Promise.reject(new Error('A local kernel has no REST API')),
      ...(overrides as Partial<ServerConnection.ISettings>),
    }),
    open: () => {
      socket.onopen();
    },
    deliver: (data) => {
      try {
        socket.onmessage?.({ data });
      } catch (error) {
        log(`Dropped a malformed ${data.header.msg_type} message`, error);
      }
    },
  };
}
