import { bytesOf, codeOf } from './files.js';

export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // In a container, an ended process can wait long to be reaped.
    return !bytesOf(`/proc/${pid}/stat`).includes(') Z ');
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** Ends a process that was started detached, with its group. */
export function killGroup(pid: number): void {
  try {
    process.kill(process.platform === 'win32' ? pid : -pid, 'SIGKILL');
  } catch {
    // It has ended already.
  }
}
