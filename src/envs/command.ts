/** Runs an installer or an interpreter to its end. Arguments never pass through a shell. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { messageOf } from '../replies/errors/index.js';
import { onLines } from '../util/lines.js';
import type { Variables } from '../config/platform.js';
import { killGroup } from '../util/process.js';
import { plain } from '../outputs/screen.js';

export interface CommandOptions {
  variables: Variables;
  cwd: string;
  timeoutMs: number;
  onLine?: (line: string) => void;
}

export interface CommandResult {
  ok: boolean;
  /** The last lines of both streams. */
  output: string;
}

const KEPT_LINES = 20;
const running = new Set<number>();

process.on('exit', () => {
  running.forEach(killGroup);
});

/** Proxy and index URLs often carry a password. */
function withoutCredentials(line: string): string {
  return line.replace(/(\w:\/\/)[^\s/@]+@/g, '$1****@');
}

export async function runCommand(
  [program = '', ...args]: string[],
  options: CommandOptions,
): Promise<CommandResult> {
  const lines: string[] = [];
  const note = (raw: string): void => {
    const line = withoutCredentials(plain(raw)).trimEnd().slice(0, 400).toWellFormed();
    if (line.trim() === '') return;
    if (lines.push(line) > KEPT_LINES) lines.shift();
    options.onLine?.(line.trim());
  };
  const child = spawn(program, args, {
    cwd: options.cwd,
    env: options.variables,
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: process.platform !== 'win32',
    windowsHide: true,
  });
  const { pid } = child;
  if (pid !== undefined) running.add(pid);
  const timer = setTimeout(() => {
    note(`${program} was ended after ${options.timeoutMs / 1000} s.`);
    if (pid !== undefined) killGroup(pid);
  }, options.timeoutMs);
  onLines(child.stdout, note);
  onLines(child.stderr, note);
  try {
    await once(child, 'close');
  } catch (error) {
    note(messageOf(error));
  } finally {
    clearTimeout(timer);
    if (pid !== undefined) running.delete(pid);
  }
  return { ok: child.exitCode === 0, output: lines.join('\n') };
}
