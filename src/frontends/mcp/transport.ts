/** MCP as lines on a pair of streams. Unlike the SDK's transport, it answers a line that it cannot serve, and goes on. */
import type { Readable, Writable } from 'node:stream';
import { parseJSONRPCMessage, type JSONRPCMessage, type Transport } from '@modelcontextprotocol/server';
import type { Options } from '../../config/settings.js';
import { onRequests, RPC_CODES, rpcError, type RpcError } from '../../relay/requests.js';
import { problems } from '../../replies/errors/index.js';
import { recordOf } from '../../util/values.js';

/** Undefined if MCP does not allow it. */
export function mcpMessage(value: unknown): JSONRPCMessage | undefined {
  try {
    return parseJSONRPCMessage(value);
  } catch {
    return undefined;
  }
}

/** For a message whose envelope is right, and which `mcpMessage` refused. Only a request gets an error. */
export function paramsError(value: unknown): RpcError | undefined {
  const { id, method } = recordOf(value);
  if (id === undefined || method === undefined) return undefined;
  const fault = '"params" must be an object, and its "_meta" as MCP defines it';
  return rpcError(id, RPC_CODES.invalidParams, problems.badRequest(fault));
}

export class LineTransport implements Transport {
  onmessage: Transport['onmessage'];
  onclose: Transport['onclose'];
  private closed = false;

  constructor(
    private readonly input: Readable,
    private readonly output: Writable,
    private readonly options: Options,
  ) {}

  start(): Promise<void> {
    const close = (): void => void this.close();
    onRequests(
      this.input,
      this.options,
      ({ message }) => this.receive(message),
      (answer) => void this.send(answer),
    );
    this.input.on('end', close).on('close', close).on('error', close);
    this.output.on('error', close);
    return Promise.resolve();
  }

  /** Resolves when the message has been written, or never can be. */
  async send(message: object): Promise<void> {
    if (this.closed) return;
    const line = `${JSON.stringify(message)}\n`;
    await new Promise((resolve) => this.output.write(line, resolve));
  }

  close(): Promise<void> {
    if (!this.closed) {
      this.closed = true;
      this.input.pause();
      this.onclose?.();
    }
    return Promise.resolve();
  }

  private receive(value: unknown): void {
    const message = mcpMessage(value);
    if (message) return this.onmessage?.(message);
    const error = paramsError(value);
    if (error) void this.send(error);
  }
}
