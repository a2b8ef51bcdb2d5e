// The least that an MCP client can be, so that the figures are the servers' own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import readline from 'node:readline';

const DEADLINE_MS = 120_000;

/** A process that answers a JSON line with a JSON line of the same id. */
export class Process {
  #pending = new Map();
  #next = 1;
  #printed = '';

  constructor(command, args, options) {
    this.child = spawn(command, args, options);
    this.child.stdin.on('error', () => {});
    this.child.stderr.on('data', (chunk) => (this.#printed = (this.#printed + chunk).slice(-300)));
    this.closed = new Promise((resolve) => this.child.on('error', resolve).on('exit', resolve));
    this.closed.then((cause) =>
      this.#pending.forEach((settle) =>
        settle({ error: { message: `it ended (${cause}): ${this.#printed}` } }),
      ),
    );
    readline.createInterface({ input: this.child.stdout }).on('line', (line) => {
      const message = line.startsWith('{') ? JSON.parse(line) : {};
      if (message.method === 'notifications/progress') this.onProgress?.(message.params.message);
      else if (!message.method) this.#pending.get(message.id)?.(message);
    });
  }

  send(message) {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  request(method, params = {}) {
    const id = this.#next++;
    return new Promise((resolve, reject) => {
      const settle = ({ result, error }) => {
        clearTimeout(timer);
        this.#pending.delete(id);
        if (error) reject(new Error(error.message));
        else resolve(result);
      };
      const timer = setTimeout(settle, DEADLINE_MS, { error: { message: `no answer to ${method}` } });
      this.#pending.set(id, settle);
      this.send({ id, method, params });
    });
  }

  async close() {
    this.child.stdin.end();
    const timer = setTimeout(() => this.child.kill(), 5000);
    await this.closed;
    clearTimeout(timer);
  }
}

export class Mcp extends Process {
  static async open(...how) {
    const server = new Mcp(...how);
    await server.request('initialize', {
      protocolVersion: '2025-06-18',
      capabilities: {},
      clientInfo: { name: 'bench', version: '1' },
    });
    server.send({ method: 'notifications/initialized' });
    server.tools = (await server.request('tools/list')).tools;
    return server;
  }

  /** Throws unless the reply's text matches, so that no failure is timed as a success. */
  async call(name, args, expected = /^/, meta) {
    const result = await this.request('tools/call', { name, arguments: args, _meta: meta });
    const text = result.content.map((block) => block.text ?? '<image>').join('\n');
    if (!expected.test(text)) throw new Error(`${name} answered: ${text.slice(0, 300)}`);
    return result.structuredContent;
  }
}

export async function runToEnd(command, args, options) {
  await once(spawn(command, args, { ...options, stdio: 'ignore' }), 'exit');
}
