/** A kernel on this machine: its keeper, its sockets and its tape behind the one interface. */
import fs from 'node:fs';
import path from 'node:path';
import { bytesOf } from '../../../util/files.js';
import { log } from '../../../util/log.js';
import { deferred, within } from '../../../util/time.js';
import { KernelClient } from '../../client.js';
import { failed } from '../../protocol.js';
import type { Method, Params, RequestFailure, RequestOptions, Result } from '../../protocol.js';
import { preambleOf } from '../../python.js';
import type { ExecuteRequest, Exit, Kernel, KernelInfo, KernelListener } from '../../types.js';
import type { Traffic } from '../../transports/traffic.js';
import { Channels } from '../../transports/zeromq.js';
import type { Keeper } from './shim.js';
import { printedIn, type Address, type Launched } from './launch.js';
import { residentBytes } from './memory.js';
import { endOrphans } from './orphans.js';
import { abandon } from './process.js';
import type { Imports } from './preloading.js';
import { localSocket } from '../../transports/local-socket.js';
import { TapeFollower } from '../../transports/spool.js';

export const ADDRESS_FILE = 'address.json';

/** How long each stage of a stop may take. Exit handlers and open files get the first. */
const STOP_MS = { idle: 2000, busy: 300, keeper: 3000 };

/** An adopted kernel that is not ours has this long to show that its output arrives. */
const SUBSCRIBE_MS = 2000;

export class LocalKernel implements Kernel {
  readonly info: KernelInfo;
  /** Absent for a kernel that had ended before it was adopted. */
  private channels: Channels | undefined;
  private readonly socket = localSocket((message) => this.channels?.send(message));
  private readonly tape: TapeFollower;
  private readonly client: KernelClient;
  private readonly exited = deferred<true>();
  private lastRequest = '';
  /** How many requests hold its main thread, or wait for it. */
  private requestsInTurn = 0;
  /** It was told to stop with no cell running, so no output is on its way. */
  private atRest = false;

  constructor(
    private readonly address: Address,
    private readonly folder: string,
    private readonly keeper: Keeper,
    private readonly traffic: Traffic,
    private listener: KernelListener,
    private readonly launched?: Launched,
  ) {
    const { id, pid, python, startedAt } = address;
    this.info = { id, pid, python, startedAt, language: 'python', version: '' };
    this.tape = new TapeFollower(folder, this.socket.deliver, () => this.listener({ type: 'missed' }));
    const listen: KernelListener = (event) => {
      if (event.type === 'done' || event.type === 'settled') this.noteActivity(false);
      this.listener(event);
    };
    this.client = new KernelClient(id, this.socket.settings, listen, { nudge: () => this.channels?.nudge() });
  }

  get position(): number {
    return this.tape.position;
  }

  get imports(): Imports | undefined {
    return this.launched?.imports;
  }

  /** Runs the code that a first cell would find cold. It leaves no trace. */
  async warmUp(): Promise<this> {
    await Promise.race([
      this.client.runSilently('get_ipython().display_formatter.format(0); None'),
      this.exited.promise,
    ]);
    return this;
  }

  /** Gives a spare to its session. */
  handOver(listener: KernelListener): this {
    this.listener = listener;
    this.info.startedAt = this.address.startedAt = Date.now();
    return this;
  }

  /** False if it ends before it answers. */
  start(): Promise<boolean> {
    this.connect();
    void this.keeper.ended.then((exit) => this.bury(exit));
    return Promise.race([
      this.client.handshake('shell').then((facts) => Boolean(Object.assign(this.info, facts))),
      this.keeper.ended.then(() => false),
    ]);
  }

  /** Goes on where an earlier supervisor stopped. Resolves once all that is known so far is told. */
  async resume(position: number, request: string | undefined, live: boolean): Promise<void> {
    this.tape.position = position;
    this.lastRequest = request ?? '';
    if (request !== undefined) this.client.expect(request);
    const buried = this.keeper.ended.then((exit) => this.bury(exit));
    if (!live) return buried;
    this.connect();
    this.tape.catchUp();
    // A running cell holds the shell channel, and may hold the GIL, so this can take any time.
    const subscribed = this.client.handshake(this.address.foreign ? 'shell' : 'control').then(() => {
      this.tape.catchUp(); // For what was sent before the subscription took hold.
      this.client.settle();
    });
    if (!this.address.foreign) return;
    if (request === undefined) await within(SUBSCRIBE_MS, subscribed);
    else this.listener({ type: 'missed', perhaps: true });
  }

  release(): void {
    try {
      fs.writeFileSync(path.join(this.folder, ADDRESS_FILE), JSON.stringify(this.address), { mode: 0o600 });
      this.keeper.send('release');
    } catch (error) {
      log(`Kernel ${this.info.id} will end with this supervisor`, error);
    }
  }

  hasBegun(cell: number): boolean {
    return (
      this.address.foreign ??
      Number(bytesOf(path.join(this.folder, 'activity')).subarray(1).toString()) >= cell
    );
  }

  execute(request: ExecuteRequest): void {
    this.lastRequest = request.id;
    this.noteActivity(true);
    if (this.address.foreign) for (const code of preambleOf(request)) void this.client.runSilently(code);
    this.client.execute(request);
  }

  answer(value: string): void {
    this.client.answer(value);
  }

  interrupt(): void {
    if (this.address.interruptByMessage) void this.client.request('control', 'interrupt_request', {});
    else this.keeper.send('interrupt');
  }

  get instrumented(): boolean {
    return !this.address.foreign;
  }

  async request<M extends Method>(
    method: M,
    params: Params<M>,
    options?: RequestOptions,
  ): Promise<Result<M> | RequestFailure> {
    if (!this.instrumented) return failed('unsupported');
    const reply = this.client.call(this.address.protocol ?? 1, method, params, options);
    if (!options?.inTurn) return reply;
    this.requestsInTurn += 1;
    return reply.finally(() => (this.requestsInTurn -= 1));
  }

  kill(): void {
    this.keeper.send('stop');
  }

  async stop(): Promise<void> {
    const busy = this.client.busy || this.requestsInTurn > 0;
    const exited = this.exited.promise;
    if (busy) this.interrupt();
    // Our own request waits its turn behind the cell, so it finds the kernel at rest.
    if (this.address.foreign) void this.client.request('control', 'shutdown_request', { restart: false });
    else void this.client.request('shell', 'kernelmux_leave', {});
    this.atRest = !busy;
    if (await within(busy ? STOP_MS.busy : STOP_MS.idle, exited)) return;
    this.keeper.send('stop');
    if (await within(STOP_MS.keeper, exited)) return;
    this.keeper.close();
    await exited;
  }

  memoryBytes(): Promise<number | undefined> {
    return residentBytes(this.address.pid);
  }

  /** Tells the keeper whether a cell runs. Our own kernel does that itself. */
  private noteActivity(busy: boolean): void {
    try {
      if (this.address.foreign)
        fs.writeFileSync(path.join(this.folder, 'activity'), busy ? '1' : '0', { flag: 'r+' });
    } catch {
      // It matters only if the supervisor goes too.
    }
  }

  private connect(): void {
    this.channels = new Channels(
      this.address,
      this.traffic,
      this.address.foreign ? this.socket.deliver : (message) => this.tape.receive(message),
    );
    this.socket.open();
  }

  private async bury(exit: Exit | undefined): Promise<void> {
    if (!exit) await endOrphans(this.info.id, this.address.pid); // The keeper has just gone, or is stuck.
    if (this.launched) void abandon(this.launched.launcher, exit !== undefined);
    if (!this.atRest) await this.channels?.drain();
    try {
      this.tape.catchUp();
      for (const name of ['stdout', 'stderr'] as const) {
        const text = bytesOf(path.join(this.folder, name)).toString();
        if (text)
          this.listener({
            type: 'output',
            request: this.lastRequest,
            output: { kind: 'stream', name, text },
          });
      }
    } finally {
      const crash = bytesOf(path.join(this.folder, 'crash')).toString() || undefined;
      this.client.dispose();
      this.channels?.close();
      this.keeper.close();
      this.exited.resolve(true);
      this.listener({ type: 'exit', exit: { ...exit, crash, printed: printedIn(this.folder) } });
      fs.rm(this.folder, { recursive: true, force: true }, () => undefined);
    }
  }
}
