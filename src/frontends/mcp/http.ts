/** MCP over Streamable HTTP. Clients from before 2026-07-28 get a connection each, which their cancels need. */
import { randomUUID } from 'node:crypto';
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import type { Api } from '../../api/api.js';
import { newConnection, type Caller } from '../../config/caller.js';
import { createServer } from './server.js';
import { jsonBody, type HttpContext } from '../http/listen.js';

/** Few clients say goodbye. Past this many of one owner, the least recently used must initialize again. */
const CONNECTIONS_PER_OWNER = 500;

interface Connection {
  transport: WebStandardStreamableHTTPServerTransport;
  caller: Caller;
}

function rpcError(status: number, code: number, message: string): Response {
  return Response.json({ jsonrpc: '2.0', id: null, error: { code, message } }, { status });
}

export class McpEndpoint {
  /** By id, the least recently used first. */
  private readonly connections = new Map<string, Connection>();
  private readonly modern = createMcpHandler(
    ({ authInfo }) => createServer(this.api, authInfo?.extra?.caller as Caller),
    { legacy: 'reject' },
  );

  constructor(private readonly api: Api) {}

  async handle(c: HttpContext, caller: Caller): Promise<Response> {
    const isPost = c.req.method === 'POST';
    const parsedBody = isPost ? await jsonBody(c, caller.options.maxBodyBytes) : undefined;
    if (isPost && parsedBody === undefined) return rpcError(400, -32700, 'The body is not JSON.');
    const request = new Request(c.req.url, {
      method: c.req.method,
      headers: c.req.raw.headers,
      signal: c.req.raw.signal,
    });
    // A request's signal stops following its source once the request has been collected.
    c.env.outgoing.on('close', () => request);
    if (!(await isLegacyRequest(request, parsedBody)))
      return this.modern.fetch(request, {
        parsedBody,
        authInfo: { token: '', clientId: '', scopes: [], extra: { caller } },
      });

    const id = c.req.header('mcp-session-id');
    if (id === undefined) return (await this.connect(caller)).handleRequest(request, { parsedBody });
    const connection = this.connections.get(id);
    if (
      connection?.caller.options.workspace !== caller.options.workspace ||
      connection.caller.owner?.token !== caller.owner?.token
    )
      return rpcError(404, -32001, 'Session not found');
    this.connections.delete(id);
    this.connections.set(id, connection);
    return connection.transport.handleRequest(request, { parsedBody });
  }

  close(): void {
    void this.modern.close();
    for (const { transport } of this.connections.values()) void transport.close();
  }

  private async connect(given: Caller): Promise<Connection['transport']> {
    const caller = { ...given, connection: newConnection() };
    const transport: Connection['transport'] = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => {
        const own = [...this.connections.values()].filter(
          (each) => each.caller.owner?.name === caller.owner?.name,
        );
        if (own.length >= CONNECTIONS_PER_OWNER) void own[0]?.transport.close();
        this.connections.set(id, { transport, caller });
      },
    });
    transport.onclose = () => void this.connections.delete(transport.sessionId ?? '');
    await createServer(this.api, caller).connect(transport);
    return transport;
  }
}
