/** One call's or program's connections to other MCP servers. They open on first use. */
import { createRequire } from 'node:module';
import type { Caller } from '../../config/caller.js';
import { fail, KernelmuxError, messageOf, problems } from '../../replies/errors/index.js';
import { packageFile, SELF } from '../../config/installation.js';
import type * as McpClient from './mcp-client.js';
import { allows, readServer, serverNames, type Server } from './servers.js';

export interface FunctionInfo {
  name: string;
  description?: string;
  input_schema: Record<string, unknown>;
  output_schema?: Record<string, unknown>;
}

const MAX_ERROR_CHARS = 2000;

export function mcpClient(): typeof McpClient {
  return createRequire(packageFile('dist', 'app.js'))('./upstream.js') as typeof McpClient;
}

export class Upstream {
  private readonly connections = new Map<string, Promise<McpClient.Connection>>();
  private readonly closed = new AbortController();

  constructor(private readonly caller: Caller) {}

  async functionsOf(name: string): Promise<FunctionInfo[]> {
    const server = readServer(this.caller, name);
    const tools = await this.using(server, (connection) => connection.list());
    return tools
      .filter((tool) => allows(server, tool.name))
      .map((tool) => ({
        name: `${name}.${tool.name}`,
        description: tool.description,
        input_schema: tool.inputSchema,
        output_schema: tool.outputSchema,
      }));
  }

  /** Its structured result if it has one; else its text, or all of its blocks if some are not text. */
  async call(fullName: string, args: Record<string, unknown>, signal: AbortSignal): Promise<unknown> {
    const [, name = '', tool = ''] = /^([^.]+)\.(.+)$/.exec(fullName) ?? [];
    const server = serverNames(this.caller).includes(name) ? readServer(this.caller, name) : undefined;
    if (!server || !allows(server, tool)) fail(problems.notAllowed(fullName));
    const { content, structuredContent, isError } = await this.using(server, (connection) =>
      connection.call(tool, args, signal),
    );
    const texts = content.flatMap((block) => (block.type === 'text' ? block.text : []));
    if (isError) fail(problems.upstream(fullName, texts.join('\n').slice(0, MAX_ERROR_CHARS)));
    return structuredContent ?? (texts.length === content.length ? texts.join('\n') : content);
  }

  async close(): Promise<void> {
    this.closed.abort();
    await Promise.allSettled([...this.connections.values()].map(async (each) => (await each).close()));
  }

  private async using<T>(
    { name, address }: Server,
    work: (connection: McpClient.Connection) => Promise<T>,
  ): Promise<T> {
    try {
      this.closed.signal.throwIfAborted();
      const connection =
        this.connections.get(name) ?? mcpClient().connect(address, SELF.version, this.closed.signal);
      this.connections.set(name, connection);
      const opened = await connection;
      // One that has crashed is started again by the next call.
      void opened.closed.then(
        () => this.connections.get(name) === connection && this.connections.delete(name),
      );
      return await work(opened);
    } catch (error) {
      if (error instanceof KernelmuxError) throw error;
      const secrets =
        'url' in address
          ? [address.url, ...Object.values(address.headers).map((value) => value.replace(/^\w+ /, ''))]
          : [];
      const said = secrets
        .filter(Boolean)
        .reduce((text, secret) => text.replaceAll(secret, '…'), messageOf(error));
      fail(problems.upstream(name, said.slice(0, MAX_ERROR_CHARS)));
    }
  }
}
