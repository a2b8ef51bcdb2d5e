/** An MCP client of kernelmux's own server, shared by the command line and the library. */
import type { Duplex } from 'node:stream';
import { SELF } from '../config/installation.js';
import { fail, KernelmuxError, problems, type Problem } from '../replies/errors/index.js';
import { onLines } from '../util/lines.js';
import { deferred, type Deferred } from '../util/time.js';
import { parseJson, recordOf, stringOf } from '../util/values.js';
import { FAREWELL } from './handshake.js';

type Listener = (params: Record<string, unknown>) => void;

export interface RequestOptions {
  /** Cancels the request, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Gets each `notifications/progress` of the request. If a listener throws, the request rejects. */
  onProgress?: Listener;
  /** Gets each `kernelmux/output` of the request. */
  onOutput?: Listener;
}

export interface ToolReply<Result> {
  structuredContent: Result & { ok?: boolean; error?: Problem };
  content: ({ type: 'text'; text: string } | { type: 'image'; mimeType: string; data: string })[];
}

/** An error that kernelmux made has its problem as data. The SDK's have only a message. */
function problemIn({ message, data }: Record<string, unknown>): Problem {
  return 'hint' in recordOf(data) ? (data as Problem) : problems.internal(stringOf(message));
}

export class McpClient {
  /** The supervisor was stopped on purpose. */
  stopped = false;
  private readonly pending = new Map<unknown, RequestOptions & { reply: Deferred<unknown> }>();
  private readonly ended = deferred();
  /** Why no request can be answered any more. */
  private failure: Problem | undefined;
  private nextId = 1;

  /** `whyLost` explains a stream that closes by itself. */
  constructor(
    private readonly stream: Duplex,
    whyLost: () => Problem | Promise<Problem> = problems.supervisorLost,
  ) {
    onLines(stream, (line) => {
      if (line === FAREWELL) this.stopped = true;
      else this.receive(recordOf(parseJson(line)));
    });
    stream.on('error', () => undefined); // It closes next.
    stream.on('close', () => {
      void Promise.resolve(this.stopped ? problems.supervisorStopped() : whyLost()).then((problem) => {
        this.failAll(problem);
        this.ended.resolve();
      });
    });
    stream.resume();
  }

  async initialize(): Promise<this> {
    await this.request('initialize', {
      protocolVersion: '2025-11-25',
      capabilities: {},
      clientInfo: { name: 'kernelmux', version: SELF.version },
    });
    return this;
  }

  async request<Result>(method: string, params: object = {}, options: RequestOptions = {}): Promise<Result> {
    const { signal, onProgress, onOutput } = options;
    signal?.throwIfAborted();
    if (this.failure) fail(this.failure);
    const id = this.nextId++;
    const reply = deferred<unknown>();
    const cancel = (): void => {
      this.send({ method: 'notifications/cancelled', params: { requestId: id } });
      reply.reject(signal?.reason);
    };
    // The request's id is also the token of its notifications.
    const tokens = { progressToken: onProgress && id, 'kernelmux/output': onOutput && id };
    this.send({ id, method, params: { ...params, _meta: (onProgress ?? onOutput) && tokens } });
    this.pending.set(id, { ...options, reply });
    signal?.addEventListener('abort', cancel);
    try {
      const result = (await reply.promise) as Result & { refused?: Problem };
      return result.refused ? fail(result.refused) : result;
    } finally {
      this.pending.delete(id);
      signal?.removeEventListener('abort', cancel);
    }
  }

  /** Throws if the tool could not do what was asked. A cell that failed is a result. */
  async callTool<Result>(name: string, args: object, options?: RequestOptions): Promise<ToolReply<Result>> {
    const reply = await this.request<ToolReply<Result>>('tools/call', { name, arguments: args }, options);
    const { ok, error } = reply.structuredContent;
    return ok === false && error ? fail(error) : reply;
  }

  /** Resolves when the connection has ended, at either end. */
  closed(): Promise<void> {
    return this.ended.promise;
  }

  close(): void {
    this.failAll(problems.connectionClosed());
    this.stream.destroy();
  }

  private send(message: object): void {
    this.stream.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  private failAll(problem: Problem): void {
    this.failure ??= problem;
    for (const { reply } of this.pending.values()) reply.reject(new KernelmuxError(this.failure));
  }

  private receive({ id, method, params, result, error }: Record<string, unknown>): void {
    const fields = recordOf(params);
    if (method === 'notifications/progress') this.notify(fields.progressToken, 'onProgress', fields);
    else if (method === 'kernelmux/output') this.notify(fields.token, 'onOutput', fields);
    else if (error) this.pending.get(id)?.reply.reject(new KernelmuxError(problemIn(recordOf(error))));
    else if (method === undefined) this.pending.get(id)?.reply.resolve(result);
  }

  private notify(id: unknown, listener: 'onProgress' | 'onOutput', params: Record<string, unknown>): void {
    const request = this.pending.get(id);
    try {
      if (!request?.signal?.aborted) request?.[listener]?.(params);
    } catch (error) {
      this.pending.delete(id);
      request?.reply.reject(error);
    }
  }
}
