// An MCP client of the built server, for the scripts.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { main } from './cache.js';

export async function connect(args, env = process.env) {
  const client = new Client({ name: 'kernelmux-scripts', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [main, ...args], env }));
  return client;
}
