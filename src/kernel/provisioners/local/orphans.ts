/** Ends what a kernel started, when its shim was killed and could not. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { bytesOf, namesIn } from '../../../util/files.js';
import { killGroup } from '../../../util/process.js';

/** The environment variable by which a kernel's descendants are known. */
export const MARKER = 'KERNELMUX_KERNEL_ID';

/** Reads `ps -E`, which appends each process's environment to its command. */
export function markedIn(listing: string, mark: string): number[] {
  return listing
    .split('\n')
    .filter((line) => line.split(' ').includes(mark))
    .map((line) => Number.parseInt(line));
}

async function marked(mark: string): Promise<number[]> {
  if (process.platform === 'win32') return []; // The job object closes with the shim.
  if (process.platform === 'linux') {
    return namesIn('/proc')
      .map(Number)
      .filter((pid) => pid > 0 && bytesOf(`/proc/${pid}/environ`).includes(`${mark}\0`));
  }
  const ps = promisify(execFile)('/bin/ps', ['-axEww', '-o', 'pid=,command='], { maxBuffer: 1e8 });
  return markedIn((await ps.catch(() => ({ stdout: '' }))).stdout, mark);
}

export async function endOrphans(id: string, kernelPid: number): Promise<void> {
  killGroup(kernelPid);
  for (const pid of await marked(`${MARKER}=${id}`)) {
    try {
      if (pid !== process.pid) process.kill(pid, 'SIGKILL');
    } catch {
      // It has ended already.
    }
  }
}
