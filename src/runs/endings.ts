/** What the end of a snippet's process means. */
import os from 'node:os';
import { problems } from '../replies/errors/index.js';
import type { Exit } from '../kernel/types.js';
import { howItEnded } from '../sessions/death.js';
import type { Ending } from './run.js';

/** A signal's is 128 and its number, as in a shell. */
export function exitCodeOf({ code, signal }: Exit): number | undefined {
  const number: unknown = Reflect.get(os.constants.signals, signal ?? '');
  return code ?? (typeof number === 'number' ? 128 + number : undefined);
}

export function endingOf(exit: Exit): Ending {
  const process = { exitCode: exitCodeOf(exit) };
  if (exit.code === 0) return { status: 'ok', process };
  if (exit.code !== undefined) return { status: 'error', error: problems.exitCode(exit.code), process };
  return { status: 'died', error: problems.snippetDied(...howItEnded(exit)), process };
}
