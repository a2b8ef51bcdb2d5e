/** What the end of a snippet's process means. */
import os from 'node:os';
import { problems } from '../replies/errors/index.js';
import type { Exit } from '../kernel/types.js';
import { describeExit } from '../replies/errors/kernels.js';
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
  const { how, advice } = describeExit(exit);
  return { status: 'died', error: problems.snippetDied(how, advice), process };
}
