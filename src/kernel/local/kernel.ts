/** A kernel on this machine: its keeper, its sockets and its tape behind the one interface. */
import type { ChildProcess } from 'node:child_process';
import path from 'node:path';
import { fail, problems } from '../../core/errors.js';
import { bytesOf, discard } from '../../core/files.js';
import { killGroup } from '../../core/process.js';
import { within } from '../../core/time.js';
import { KernelClient } from '../client.js';
import type { ExecuteRequest, Exit, Kernel, KernelInfo, KernelListener } from '../types.js';
import { Channels } from './channels.js';
import { reachKeeper, type Keeper } from './keeper.js';
import { abandon, kernelFolder, launch, type Address, type LaunchRequest } from './launch.js';
import { residentBytes } from './memory.js';
import { localSocket } from './socket.js';
import { TapeFollower } from './tape.js';

/** How long each stage of a stop may take. Exit handlers and open files get the first. */
const STOP_MS = { idle: 2000, busy: 300, keeper: 3000 };

export async function startLocalKernel(request: LaunchRequest, listener: KernelListener): Promise<Kernel> {
  const { address, child } = await launch(request);
  const folder = kernelFolder(request.home, address.id);
  const keeper = await reachKeeper(address.keeper, address.key);
  const kernel = keeper && new LocalKernel(address, folder, keeper, listener, child);
  if (kernel && (await within(request.timeoutS * 1000, kernel.ready(), request.signal))) return kernel;
  await kernel?.stop();
  await abandon(child, true);
  discard(folder);
  fail(problems.startFailed(request.env.name, 'started but never answered', ''));
}

class LocalKernel implements Kernel {
  readonly info: KernelInfo;
  private readonly channels: Channels;
  private readonly tape: TapeFollower;
  private readonly client: KernelClient;
  private readonly exited: Promise<true>;
  private lastRequest = '';

  constructor(
    address: Address,
    private readonly folder: string,
    private readonly keeper: Keeper,
    private readonly listener: KernelListener,
    private readonly child?: ChildProcess,
  ) {
    const { id, pid, python, version, startedAt } = address;
    this.info = { id, pid, python, version, startedAt };
    const socket = localSocket((message) => {
      this.channels.send(message);
    });
    this.tape = new TapeFollower(folder, 0, socket.deliver, () => {
      listener({ type: 'missed' });
    });
    this.channels = new Channels(address, (message) => {
      this.tape.receive(message);
    });
    this.client = new KernelClient(id, socket.settings, listener, () => {
      this.channels.nudge();
    });
    socket.open();
    this.exited = keeper.ended.then((exit) => this.bury(exit));
  }

  get position(): number {
    return this.tape.position;
  }

  /** False if it ends first. */
  ready(): Promise<boolean> {
    return Promise.race([
      this.client.handshake('shell').then(() => true),
      this.keeper.ended.then(() => false),
    ]);
  }

  execute(request: ExecuteRequest): void {
    this.lastRequest = request.id;
    this.client.execute(request);
  }

  answer(value: string): void {
    this.client.answer(value);
  }

  interrupt(): void {
    this.keeper.send('interrupt');
  }

  async stop(): Promise<void> {
    const { busy } = this.client;
    if (busy) this.interrupt();
    this.client.requestShutdown();
    if (await within(busy ? STOP_MS.busy : STOP_MS.idle, this.exited)) return;
    this.keeper.send('stop');
    if (await within(STOP_MS.keeper, this.exited)) return;
    this.keeper.close();
    await this.exited;
  }

  memoryBytes(): Promise<number | undefined> {
    return residentBytes(this.info.pid);
  }

  private async bury(exit: Exit | undefined): Promise<true> {
    if (!exit) killGroup(this.info.pid); // The keeper is gone or stuck, and cannot do it.
    if (this.child) void abandon(this.child, exit !== undefined);
    await this.channels.drain();
    this.tape.catchUp();
    for (const name of ['stdout', 'stderr'] as const) {
      const text = bytesOf(path.join(this.folder, name)).toString();
      if (text)
        this.listener({ type: 'output', request: this.lastRequest, output: { kind: 'stream', name, text } });
    }
    const crash = bytesOf(path.join(this.folder, 'crash')).toString() || undefined;
    this.client.dispose();
    this.channels.close();
    this.keeper.close();
    this.listener({ type: 'exit', exit: { ...exit, crash } });
    discard(this.folder);
    return true;
  }
}
