/** Watches a session's folder, memory and idleness, for as long as it has a live kernel. */
import type { Kernel } from '../../kernel/types.js';
import type { Execution } from '../execution.js';
import type { KernelManager } from '../kernel-manager.js';
import type { SessionStore } from '../store.js';
import type { FileMonitor, FolderWatchers } from './files.js';
import { IdleMonitor, type Idler } from './idle.js';
import { MemoryMonitor } from './memory.js';

export interface Monitored extends Idler {
  /** What the kernel is at work on. */
  activity(): Execution | 'checkpoint' | undefined;
}

export class Monitors {
  private active: { files?: FileMonitor; memory?: MemoryMonitor; idle?: IdleMonitor } | undefined;

  constructor(
    private readonly store: SessionStore,
    private readonly kernels: KernelManager,
    private readonly watchers: Pick<FolderWatchers, 'open'>,
    private readonly session: Monitored,
  ) {
    kernels.subscribe((update) => {
      if (update.type !== 'phase') return;
      if ('kernel' in update.phase) this.active ??= this.open(update.phase.kernel);
      else this.close();
    });
    store.subscribe((update) => {
      if (update.type === 'event' && update.event.t === 'start') this.memory?.onCellStart();
    });
  }

  get files(): FileMonitor | undefined {
    return this.active?.files;
  }

  get memory(): MemoryMonitor | undefined {
    return this.active?.memory;
  }

  private open(kernel: Kernel): NonNullable<Monitors['active']> {
    const { session, kernels } = this;
    const { header, state } = this.store;
    const policy = state.kernel?.policy;
    const after = { hibernateS: policy?.hibernateS || Infinity, stopS: header.idleS };
    const idle = kernel.info.remote?.joined ? undefined : new IdleMonitor(session, after);
    if (header.env.remote) return { idle };
    const memory =
      policy &&
      new MemoryMonitor(
        kernel,
        policy,
        () => session.activity(),
        (cause) => kernels.kill(cause),
      );
    return { idle, memory, files: this.watchers.open(header.cwd) };
  }

  private close(): void {
    const { files, memory, idle } = this.active ?? {};
    for (const monitor of [files, memory, idle]) monitor?.close();
    this.active = undefined;
  }
}
