/** The MCP client and the JSON Schema validator. A bundle of its own, so it shares no class with the rest. */
import vm from 'node:vm';
import {
  Client,
  StreamableHTTPClientTransport,
  type CallToolResult,
  type Tool,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker';

export type Address =
  | { url: string; headers: Record<string, string> }
  | { command: string; args: string[]; env: Record<string, string>; cwd: string };

export interface Connection {
  list(): Promise<Tool[]>;
  call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult>;
  close(): Promise<void>;
  closed: Promise<void>;
}

const CONNECT_MS = 30_000;
const VALIDATE_MS = 1000;

export async function connect(address: Address, version: string, signal: AbortSignal): Promise<Connection> {
  const client = new Client({ name: 'kernelmux', version });
  // A redirect would lead to a place that the configuration does not name.
  const transport =
    'url' in address
      ? new StreamableHTTPClientTransport(new URL(address.url), {
          requestInit: { headers: address.headers, redirect: 'error' },
        })
      : new StdioClientTransport({ ...address, stderr: 'ignore' });
  try {
    await client.connect(transport, { timeout: CONNECT_MS, signal });
  } catch (error) {
    await transport.close().catch(() => undefined);
    throw error;
  }
  return {
    list: async () => (await client.listTools(undefined, { timeout: CONNECT_MS, signal })).tools,
    call: (name, args, stop) =>
      client.callTool({ name, arguments: args }, { signal: stop, timeout: 2 ** 31 - 1 }),
    close: () => client.close(),
    closed: new Promise((resolve) => (client.onclose = resolve)),
  };
}

/** What is wrong with a value, if anything. Throws for a schema that cannot be used. */
export function faultIn(value: unknown, schema: Record<string, unknown>): string | undefined {
  const check = (): string | undefined =>
    new CfWorkerJsonSchemaValidator().getValidator(schema)(value).errorMessage;
  // A schema's pattern can take any time, and this is the supervisor's only thread.
  return vm.runInNewContext('check()', { check }, { timeout: VALIDATE_MS }) as string | undefined;
}
