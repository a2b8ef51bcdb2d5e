/** A process's resident memory, on each platform. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { bytesOf } from '../../../util/files.js';

const KILOBYTES: Record<string, RegExp | undefined> = {
  linux: /^VmRSS:\s*(\d+) kB/m,
  win32: /"([\d.,\s\uFFFD']+) K\w?"\s*$/,
};

/** Reads `/proc/<pid>/status`, `tasklist` (whose digit grouping follows the locale) or `ps`. */
export function parseResident(platform: NodeJS.Platform, text: string): number | undefined {
  const digits = (KILOBYTES[platform] ?? /^\s*(\d+)\s*$/).exec(text)?.[1]?.replace(/\D/g, '');
  return digits ? Number(digits) * 1024 : undefined;
}

export async function residentBytes(pid: number): Promise<number | undefined> {
  const { platform } = process;
  if (platform === 'linux') return parseResident(platform, bytesOf(`/proc/${pid}/status`).toString());
  const [program, args] =
    platform === 'win32'
      ? ['tasklist', ['/fi', `PID eq ${pid}`, '/fo', 'csv', '/nh']]
      : ['/bin/ps', ['-o', 'rss=', '-p', String(pid)]];
  try {
    return parseResident(
      platform,
      (await promisify(execFile)(program, args, { timeout: 2000, windowsHide: true })).stdout,
    );
  } catch {
    return undefined;
  }
}
