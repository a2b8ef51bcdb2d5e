/** One MCP server for one connection. */
import type { Readable, Writable } from 'node:stream';
import { McpServer, SdkError, type CallToolResult, type ServerContext } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';
import type { Caller } from '../../config/caller.js';
import { SELF } from '../../config/installation.js';
import { log } from '../../util/log.js';
import { eitherOf } from '../../util/time.js';
import type { RunCall } from '../../runs/calls.js';
import type { OnProgress } from '../../sessions/progress.js';
import { doorOf } from '../../store/audit.js';
import { addAdmin, type Host } from './admin.js';
import { callTool } from '../../api/call.js';
import { addResources } from './resources.js';
import type { Answer } from '../../api/tool.js';
import { TOOLS } from '../../api/tools/index.js';

const INSTRUCTIONS = `kernelmux runs code in named sessions, each a live IPython kernel, like cells in a notebook. Variables, imports and loaded data stay between calls, and across chats and restarts of this app, so load once and work in small cells; list_sessions finds earlier work. In Python sessions they are saved in pauses between cells, so they also come back after a crash, and restore undoes a cell. Use one session for a task, and a new name for unrelated work. A reply of "running" is not a failure: the cell goes on, and wait returns the rest. Never send it again. Long output is cut in the middle and saved whole; plots come back as images. Text in [square brackets] is from kernelmux, not from the code.`;

/** Far above any limit on arguments, so that too large a call is refused and not cut off. */
const MAX_MESSAGE_BYTES = 128 << 20;

// Compiling a parser for each schema costs more than a few small messages gain by it.
z.config({ jitless: true });

export function serveMcp(host: Host, caller: Caller, input: Readable, output: Writable): void {
  serveStdio(() => createServer(host, caller), {
    transport: new StdioServerTransport(input, output, { maxBufferSize: MAX_MESSAGE_BYTES }),
    // The error's text may quote the message, which may hold a password.
    onerror: (error) => {
      log(`An MCP message could not be handled (${error.name})`);
    },
  });
}

export function createServer(host: Host, caller: Caller): McpServer {
  const mcp = new McpServer({ name: 'kernelmux', version: SELF.version }, { instructions: INSTRUCTIONS });
  const tools = TOOLS.filter((tool) => caller.options.toolsets.includes(tool.toolset));
  // The SDK's own tool handlers would answer a bad argument before `readArguments` could mend it.
  const { server } = mcp;
  server.registerCapabilities({ tools: {} });
  server.setRequestHandler('tools/list', () => ({
    tools: tools.map((tool) => tool.listing(caller.options)),
  }));
  server.setRequestHandler('tools/call', async ({ params }, context) => {
    const answer = await callTool(
      tools,
      params.name,
      params.arguments,
      callOf(host, caller, context),
      doorOf(caller),
    );
    return resultOf(answer, caller);
  });
  addResources(mcp, host.registry, caller);
  if (caller.kind === 'person') addAdmin(mcp, host, caller);
  return mcp;
}

function callOf({ registry, runs }: Host, caller: Caller, { mcpReq, http }: ServerContext): RunCall {
  const progressToken = mcpReq._meta?.progressToken;
  let progress = 0;
  const onProgress: OnProgress = async (message, live) => {
    const params = {
      progressToken,
      progress: ++progress,
      message,
      ...(live && { _meta: { 'kernelmux/live': live } }),
    };
    await mcpReq.notify({ method: 'notifications/progress', params }).catch(() => undefined);
  };
  const stream = http?.req?.signal;
  return {
    registry,
    runs,
    caller,
    signal: stream ? eitherOf(mcpReq.signal, stream) : mcpReq.signal,
    // A cancel's reason is the client's text; a closed connection's is the SDK's own error.
    cancelled: () => mcpReq.signal.aborted && !(mcpReq.signal.reason instanceof SdkError) && !stream?.aborted,
    onProgress: progressToken === undefined ? undefined : onProgress,
  };
}

function resultOf(
  { text, data, pictures = [], isError }: Answer<object>,
  { options }: Caller,
): CallToolResult {
  return {
    content: [
      { type: 'text', text: text.toWellFormed() },
      ...pictures.map(({ mime, bytes }) => ({
        type: 'image' as const,
        mimeType: mime,
        data: bytes.toString('base64'),
      })),
    ],
    ...(options.results === 'structured' && { structuredContent: data }),
    ...(isError && { isError }),
  };
}
