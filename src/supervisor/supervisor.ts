/** The shared supervisor: its clients, and when it leaves. */
import fs from 'node:fs';
import type net from 'node:net';
import type { Caller } from '../config/caller.js';
import { problemOf } from '../replies/errors/index.js';
import { SELF } from '../config/installation.js';
import { isNewer } from '../config/versions.js';
import { firstLine } from '../util/lines.js';
import { log } from '../util/log.js';
import {
  claimsFolder,
  currentClaim,
  FAREWELL,
  newestFile,
  type Greeting,
  type Hello,
} from '../relay/handshake.js';
import { readOptions } from '../config/options.js';
import { thisMachine } from '../config/platform.js';
import { NUMBERS } from '../config/settings.js';
import { within } from '../util/time.js';
import { Envs } from '../envs/index.js';
import { KernelFactory } from '../kernel/factory.js';
import type { ServeSettings } from '../frontends/mcp/admin.js';
import { serveMcp } from '../frontends/mcp/server.js';
import { Runs } from '../runs/runs.js';
import { recover } from '../sessions/recovery.js';
import { Registry } from '../sessions/registry.js';
import type { Seat } from './claim.js';
import { Page } from './page.js';
import { becomeServer } from './process.js';

const LONGEST_TICK_MS = 30_000;

export class Supervisor {
  private readonly clients = new Map<net.Socket, Caller>();
  private idleMs = NUMBERS.supervisorIdleS.initial * 1000;
  private neededAt = Date.now();
  private timer: NodeJS.Timeout | undefined;
  private leaving = false;
  private readonly runs: Runs;
  private readonly page: Page;

  private constructor(
    private readonly home: string,
    private readonly seat: Seat,
    private readonly registry: Registry,
  ) {
    this.runs = new Runs(home, false, registry.kernels);
    this.page = new Page({ registry, runs: this.runs }, () => [...this.clients.values()]);
  }

  static async start(home: string, seat: Seat): Promise<Supervisor> {
    becomeServer(home);
    log(`Supervisor ${SELF.version} started`);
    const envs = new Envs();
    const registry = new Registry(home, false, envs, new KernelFactory(envs));
    await recover(registry);
    const supervisor = new Supervisor(home, seat, registry);
    // A signal is no reason to lose a kernel; `kernelmux stop` is how to end them.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
      process.on(signal, () => supervisor.leave(signal));
    try {
      fs.watch(claimsFolder(home), () => supervisor.tick()).on('error', () => undefined);
    } catch {
      // Out of watches. The timer checks too.
    }
    supervisor.tick();
    return supervisor;
  }

  async accept(socket: net.Socket): Promise<void> {
    const line = await firstLine(socket);
    if (line === undefined || this.leaving) return;
    const answer = (greeting: Greeting): void => void socket.write(`${JSON.stringify(greeting)}\n`);
    let caller: Caller;
    try {
      const hello = JSON.parse(line) as Hello;
      if (isNewer(hello.from, SELF)) {
        fs.writeFileSync(newestFile(this.home), JSON.stringify(hello.from));
        answer({ yielding: true });
        this.leave(`version ${hello.from.version} takes over`);
        return;
      }
      const machine = thisMachine(hello.variables);
      caller = {
        options: readOptions(hello.flags, machine, hello.cwd),
        machine,
        kind: hello.kind,
        seen: new Set(),
      };
    } catch (error) {
      answer({ refused: problemOf(error) });
      socket.end();
      return;
    }
    answer({ welcome: { pid: process.pid, version: SELF.version } });
    this.idleMs = caller.options.supervisorIdleS * 1000;
    this.clients.set(socket, caller);
    socket.on('close', () => {
      this.tick();
      this.clients.delete(socket);
    });
    for (const session of this.registry.all()) session.slot.kernel?.authenticate?.(caller);
    this.runs.meet(caller);
    const host = { registry: this.registry, runs: this.runs };
    const serve = async (settings: ServeSettings): Promise<string> => {
      const listener = await (await import('./http.js')).serveHttp(host, caller, settings);
      if (socket.destroyed) listener.close();
      socket.on('close', () => listener.close());
      return listener.url;
    };
    serveMcp(
      { ...host, admin: { stop: () => this.stop(), serve, open: (id) => this.page.open(caller, id) } },
      caller,
      socket,
      socket,
    );
    socket.resume();
    this.tick();
  }

  private tick(): void {
    if (this.clients.size + this.registry.kernelCount + this.runs.active.length > 0 || this.page.isWatched)
      this.neededAt = Date.now();
    if (Date.now() - this.neededAt >= this.idleMs) this.leave('no client and no kernel');
    // Its socket or its home was deleted, and another may be in its place.
    else if (currentClaim(this.home).address !== this.seat.address) this.leave('no longer the supervisor');
    if (process.platform !== 'win32') fs.utimes(this.seat.address, new Date(), new Date(), () => undefined); // Against cleaners of /tmp.
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.tick(), Math.min(this.idleMs / 4, LONGEST_TICK_MS));
  }

  /** Ends every kernel, and then itself. Sessions keep their history. */
  private async stop(): Promise<void> {
    this.leaving = true;
    await Promise.all([this.runs.stopAll(), this.registry.stopAll()]);
    await this.registry.kernels.endSpares(); // A run may have started a template meanwhile.
    // The call that asked for this is answered first.
    setTimeout(() => {
      const sent = [...this.clients.keys()].map(
        (socket) => new Promise((resolve) => socket.write(`${FAREWELL}\n`, resolve)),
      );
      void within(1000, Promise.all(sent)).then(() => this.leave('stopped'));
    }, 20);
  }

  /** Leaves the kernels to the next supervisor. Nothing is written once the socket is closed. */
  private leave(why: string): never {
    this.registry.save();
    log(`Supervisor ended: ${why}`);
    this.seat.server.close();
    process.exit(0);
  }
}
