/**
 * Speaks the Jupyter protocol through a `KernelConnection`, and turns its messages into events.
 *
 * Messages are read from `anyMessage`, not from futures: output outlives its request, and an
 * adopted kernel's requests were sent by another process.
 */
import { randomUUID } from 'node:crypto';
import { KernelConnection } from '@jupyterlab/services/lib/kernel/default.js';
import {
  createMessage,
  type IExecuteRequestMsg,
  type IInputReplyMsg,
  type IControlMessage,
  type IShellMessage,
} from '@jupyterlab/services/lib/kernel/messages.js';
import type { ServerConnection } from '@jupyterlab/services/lib/serverconnection.js';
import { log } from '../core/log.js';
import { deferred, within } from '../core/time.js';
import { stringOf } from '../core/values.js';
import { failureOf, outputOf, payloadsOf, type Message } from './messages.js';
import type { ExecuteRequest, KernelListener } from './types.js';

const UNREAD_MS = 250;
const REPLY_AFTER_IDLE_MS = 2000;

/** The request that the kernel is working on. It is done with both its reply and its `idle`. */
interface Pending {
  id: string;
  reply?: Record<string, unknown>;
  idle?: true;
  inherited?: true;
  timer?: NodeJS.Timeout;
}

export class KernelClient {
  private readonly connection: KernelConnection;
  private readonly heard = { reply: deferred<true>(), iopub: deferred<true>() };
  private pending: Pending | undefined;
  private prompt: Message | undefined;
  private barrier: string | undefined;

  constructor(
    id: string,
    serverSettings: ServerConnection.ISettings,
    private readonly listener: KernelListener,
    /** Makes the kernel look at its shell socket again. */
    private readonly nudge: () => void,
  ) {
    this.connection = new KernelConnection({
      model: { id, name: '' },
      serverSettings,
      handleComms: false,
      username: 'kernelmux',
    });
    this.connection.info.catch(() => undefined);
    this.connection.anyMessage.connect((_, { msg, direction }) => {
      if (direction !== 'recv') return;
      try {
        this.receive(msg as unknown as Message);
      } catch (error) {
        log('A kernel message could not be handled', error); // The signal would swallow it.
      }
    });
  }

  get busy(): boolean {
    return this.pending !== undefined;
  }

  /** Asks until both a reply and an IOPub message have come: a subscription takes a moment. */
  async handshake(channel: 'shell' | 'control'): Promise<void> {
    const both = Promise.all([this.heard.reply.promise, this.heard.iopub.promise]);
    for (let ms = 5; !(await within(ms, both)) && !this.connection.isDisposed; ms = Math.min(ms * 2, 5000)) {
      this.send(channel, 'kernel_info_request', {});
      if (ms > UNREAD_MS) this.nudge();
    }
  }

  /** Follows a request that an earlier supervisor sent. */
  expect(id: string): void {
    this.pending = { id, inherited: true };
  }

  /** Has `settled` emitted once the kernel is through with all earlier requests. */
  settle(): void {
    if (!this.connection.isDisposed) this.barrier = this.send('shell', 'kernel_info_request', {});
  }

  execute({ id, code, ...kernelmux }: ExecuteRequest): void {
    // ipykernel 7.0 to 7.3 can leave a request unread. Sending it again would run it twice.
    this.pending = { id, timer: setInterval(this.nudge, UNREAD_MS) };
    const content = {
      code,
      silent: false,
      store_history: true,
      user_expressions: {},
      allow_stdin: true,
      stop_on_error: false,
    };
    const message = createMessage<IExecuteRequestMsg>({
      msgType: 'execute_request',
      channel: 'shell',
      session: this.connection.clientId,
      username: this.connection.username,
      msgId: id,
      content,
    });
    Object.assign(message.metadata, { kernelmux });
    this.connection.sendShellMessage(message).dispose();
  }

  answer(value: string): void {
    const parent = (this.prompt?.header ?? {}) as IInputReplyMsg['parent_header'];
    this.connection.sendInputReply({ status: 'ok', value }, parent);
  }

  requestShutdown(): void {
    if (!this.connection.isDisposed) this.send('control', 'shutdown_request', { restart: false });
  }

  dispose(): void {
    clearTimeout(this.pending?.timer);
    this.connection.dispose();
  }

  private send(channel: 'shell' | 'control', type: string, content: object): string {
    const { clientId: session, username } = this.connection;
    const header = {
      msg_id: randomUUID(),
      msg_type: type,
      session,
      username,
      version: '5.3',
      date: new Date().toISOString(),
    };
    const message = { channel, header, parent_header: {}, metadata: {}, content };
    if (channel === 'shell') this.connection.sendShellMessage(message as IShellMessage).dispose();
    else this.connection.sendControlMessage(message as IControlMessage).dispose();
    return header.msg_id;
  }

  private receive(message: Message): void {
    const { channel, content } = message;
    const request = stringOf(message.parent_header.msg_id);
    const type = message.header.msg_type;
    if (type === 'kernel_info_reply') this.heard.reply.resolve(true);
    if (channel === 'iopub' && message.metadata.replayed !== true) this.heard.iopub.resolve(true);

    if (type === 'input_request') {
      this.prompt = message;
      this.listener({
        type: 'prompt',
        request,
        prompt: { text: stringOf(content.prompt), password: content.password === true },
      });
    } else if (type === 'status' && request === this.barrier && content.execution_state === 'idle') {
      this.barrier = undefined;
      if (this.pending?.inherited) this.pending = undefined;
      this.listener({ type: 'settled' });
    } else if (type === 'status' || type === 'execute_reply') {
      if (request === this.pending?.id) this.advance(this.pending, message);
    } else {
      const output = outputOf(message);
      if (output) this.listener({ type: 'output', request, output });
    }
  }

  private advance(pending: Pending, { channel, header, content }: Message): void {
    clearTimeout(pending.timer);
    if (content.execution_state === 'busy') {
      this.listener({ type: 'busy', request: pending.id });
      return;
    }
    if (header.msg_type === 'execute_reply') pending.reply = content;
    // A reply on IOPub is our own kernel's copy, which comes after all of the cell's output.
    if (channel === 'iopub') pending.idle = true;
    if (pending.idle && pending.reply) {
      this.finish(pending.id, pending.reply);
    } else if (pending.idle) {
      pending.timer = setTimeout(() => {
        this.finish(pending.id, {
          status: 'error',
          ename: 'NoReply',
          evalue: 'the kernel went idle without saying how the cell ended',
        });
      }, REPLY_AFTER_IDLE_MS);
    }
  }

  private finish(request: string, reply: Record<string, unknown>): void {
    this.pending = undefined;
    for (const output of payloadsOf(reply)) this.listener({ type: 'output', request, output });
    this.listener({
      type: 'done',
      request,
      failure: reply.status === 'ok' ? undefined : failureOf(reply),
      ranMs: typeof reply.ran_ms === 'number' ? reply.ran_ms : undefined,
    });
  }
}
