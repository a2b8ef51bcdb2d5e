/** The command line's connection to the supervisor: MCP, as any client speaks it. */
import { once } from 'node:events';
import type net from 'node:net';
import { fail, KernelmuxError, problems, type Problem } from '../../replies/errors/index.js';
import { SELF } from '../../config/installation.js';
import { onLines } from '../../util/lines.js';
import { FAREWELL } from '../../relay/handshake.js';
import { deferred, type Deferred } from '../../util/time.js';
import { parseJson, recordOf, stringOf } from '../../util/values.js';
import { connect, greet } from '../../relay/connect.js';
import type { Live } from '../../sessions/progress.js';
import type { Context } from './command.js';

export class Client {
  onLive: (live: Live) => void = () => undefined;
  private readonly pending = new Map<unknown, Deferred<unknown>>();
  /** The supervisor was stopped on purpose. */
  stopped = false;
  private nextId = 1;

  private constructor(private readonly socket: net.Socket) {
    onLines(socket, (line) => {
      if (line === FAREWELL) this.stopped = true;
      else this.receive(recordOf(parseJson(line)));
    });
    socket.on('close', () => {
      const loss = this.stopped ? problems.supervisorStopped() : problems.supervisorLost();
      for (const request of this.pending.values()) request.reject(new KernelmuxError(loss));
    });
    socket.resume();
  }

  static async open({ options, hello }: Context, workspace = options.workspace): Promise<Client> {
    const flags = { ...hello.flags, workspace, results: 'structured', toolsets: 'core,notebook,envs' };
    return new Client(await connect(options.home, { ...hello, flags })).initialize();
  }

  /** With the options just as they were given. */
  static async openAsGiven({ options, hello }: Context): Promise<Client> {
    return new Client(await connect(options.home, hello)).initialize();
  }

  /** Starts no supervisor. */
  static async openIfRunning(context: Context): Promise<Client | undefined> {
    // An older supervisor need not make way for a question, or for being stopped.
    const socket = await greet(context.options.home, {
      ...context.hello,
      from: { ...SELF, version: '0.0.0' },
    });
    return socket && new Client(socket).initialize();
  }

  async request<Result>(method: string, params: object = {}): Promise<Result> {
    const id = this.nextId++;
    const reply = deferred<unknown>();
    this.pending.set(id, reply);
    this.socket.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
    const result = (await reply.promise) as Result & { refused?: Problem };
    return result.refused ? fail(result.refused) : result;
  }

  /** Throws if the tool could not do what was asked. A cell that failed is a result. */
  async tool<Result>(name: string, args: object, live = false): Promise<Result> {
    const params = { name, arguments: args, _meta: live ? { progressToken: this.nextId } : undefined };
    const { structuredContent: data } = await this.request<{
      structuredContent: Result & { ok?: boolean; error?: Problem };
    }>('tools/call', params);
    return data.ok === false && data.error ? fail(data.error) : data;
  }

  /** Resolves when the supervisor has gone. */
  async closed(): Promise<void> {
    if (!this.socket.destroyed) await once(this.socket, 'close').catch(() => undefined);
  }

  close(): void {
    this.socket.destroy();
  }

  private async initialize(): Promise<this> {
    await this.request('initialize', {
      protocolVersion: '2025-11-25',
      capabilities: {},
      clientInfo: { name: 'kernelmux', version: SELF.version },
    });
    return this;
  }

  private receive({ id, params, result, error }: Record<string, unknown>): void {
    const live = recordOf(recordOf(params)._meta)['kernelmux/live'];
    if (live) this.onLive(live as Live);
    if (error) this.pending.get(id)?.reject(new Error(stringOf(recordOf(error).message)));
    else this.pending.get(id)?.resolve(result);
    this.pending.delete(id);
  }
}
