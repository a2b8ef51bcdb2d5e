/** What the end of a snippet's process means. */
import os from 'node:os';
import type { Exit } from '../kernel/types.js';
import type { Cause, Ending } from '../sessions/events.js';

/** A signal's is 128 and its number, as in a shell. */
export function exitCodeOf({ code, signal }: Exit): number | undefined {
  const number: unknown = Reflect.get(os.constants.signals, signal ?? '');
  return code ?? (typeof number === 'number' ? 128 + number : undefined);
}

export function endingOf(exit: Exit): Ending {
  const process = { exitCode: exitCodeOf(exit) };
  if (exit.code === 0) return { status: 'ok', process };
  if (exit.code !== undefined)
    return { status: 'error', cause: { kind: 'exitCode', code: exit.code }, process };
  const death = { ...exit, crash: undefined, printed: undefined };
  return { status: 'died', cause: { kind: 'died', death }, process };
}

/** The number given to `sys.exit`. Undefined for any other exception, and for an exit with a message. */
export function systemExitCode(cause: Cause | undefined): number | undefined {
  const isExit =
    cause?.kind === 'exception' && cause.name === 'SystemExit' && /^(|None|False|-?\d+)$/.test(cause.value);
  return isExit ? Number(cause.value) || 0 : undefined;
}

/** Why a snippet was stopped, from its signal. */
export function stopOf(signal: AbortSignal): Ending {
  return signal.reason as Ending;
}
