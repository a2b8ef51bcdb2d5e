/** A server keeps a kernel when its supervisor dies, so a run's is noted until it has been ended. */
import fs from 'node:fs';
import path from 'node:path';
import type { Caller } from '../config/caller.js';
import { discard, makePrivateFolder, namesIn, readJson } from '../util/files.js';
import { isAlive } from '../util/process.js';
import type { KernelFactory } from '../kernel/factory.js';
import type { Kernel } from '../kernel/types.js';
import { runsFolder } from '../store/layout.js';
import type { KernelRecord } from '../store/records.js';

function folderIn(home: string): string {
  return path.join(runsFolder(home), 'remote');
}

/** Returns the function that takes the note away. */
export function noteRemote(home: string, { info }: Kernel): () => void {
  const { id, version, remote } = info;
  if (!remote) return () => undefined;
  const file = path.join(makePrivateFolder(folderIn(home)), `${process.pid}-${remote.client}`);
  fs.writeFileSync(
    file,
    JSON.stringify({ t: 'kernel', id, at: Date.now(), version, remote } satisfies KernelRecord),
  );
  return () => discard(file);
}

export function endStrayRemotes(kernels: KernelFactory, caller: Caller): void {
  const { home } = caller.options;
  for (const name of namesIn(folderIn(home)).filter((each) => !isAlive(Number.parseInt(each)))) {
    const file = path.join(folderIn(home), name);
    const end = async (): Promise<void> => {
      const adopted = await kernels.adopt(home, readJson(file) as KernelRecord, (event) => {
        if (event.type === 'exit' && !event.exit.leftRunning) discard(file);
      });
      adopted?.kernel.authenticate?.(caller);
      await adopted?.kernel.stop('shutdown');
    };
    end().catch(() => discard(file));
  }
}
