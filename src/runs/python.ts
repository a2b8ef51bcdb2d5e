/** Runs a Python snippet in a kernel of its own. */
import { fail, problems } from '../replies/errors/index.js';
import { deferred, within } from '../util/time.js';
import type { KernelFactory } from '../kernel/factory.js';
import type { Failure, Kernel, KernelEvent } from '../kernel/types.js';
import { tidy } from '../sessions/execution.js';
import { endingOf } from './endings.js';
import { noteRemote } from './remote.js';
import type { Ending, Snippet } from './run.js';

/** What a program adds around its code. */
export interface Harness {
  before(kernel: Kernel): Promise<void>;
  after(kernel: Kernel, ending: Ending): Promise<Ending>;
}

/** One that is stopped gets this long to say where it was. */
const TRACEBACK_MS = 500;
const END_OF_INPUT = '\x04';

/** The mistakes of taking a run for a session's cell. */
const HINTS = new Map([
  ['NameError', "A run has none of a session's variables. Define the name in the code, or use execute."],
  ['FileNotFoundError', 'Check the path. A run starts in an empty folder unless cwd or session names one.'],
]);

function endingFor(reported: Failure | undefined): Ending {
  if (!reported) return endingOf({ code: 0 });
  const { name, value, traceback } = tidy(reported);
  if (name === 'SystemExit' && /^(|None|False|-?\d+)$/.test(value))
    return endingOf({ code: (Number(value) || 0) & 255 });
  const isSyntax =
    /^(Syntax|Indentation|Tab)Error$/.test(name) && !/^ {2}Cell \d+, line \d+, in /m.test(traceback);
  const error = problems.exception(
    name,
    value,
    traceback,
    HINTS.get(name) ?? 'Fix the code and run it again.',
  );
  return {
    status: 'error',
    error: isSyntax ? { ...error, code: 'compile_error' } : error,
    process: { exitCode: 1 },
  };
}

export async function runPython(
  kernels: KernelFactory,
  { cell, ledger, header, caller, signal, begin }: Snippet,
  harness?: Harness,
): Promise<Ending> {
  const id = `${header.id}.${cell.number}`;
  const ended = deferred<Ending>();
  let kernel: Kernel | undefined = undefined;
  const hear = (event: KernelEvent): void => {
    if (event.type === 'exit' && kernel) ended.resolve(endingOf(event.exit));
    if (!('request' in event) || event.request !== id || cell.outcome) return;
    if (event.type === 'done') ended.resolve(endingFor(event.failure));
    else if (event.type === 'prompt') kernel?.answer(END_OF_INPUT);
    else if (event.type === 'refused') ended.resolve({ status: 'error', error: event.problem });
    else if (event.type === 'settled') ended.resolve({ status: 'error', error: problems.outcomeMissed() });
    // An exit is no error to show.
    else if (
      event.type === 'output' &&
      !(event.output.kind === 'error' && event.output.name === 'SystemExit')
    )
      ledger.addOutput(cell, event.output);
  };
  const { code, inputs, replyChars } = cell.spec;
  const report = (step: string): void => cell.tell({ type: 'step', step });
  kernel = await kernels.start({ header, caller, signal, report, firstCode: code }, hear);
  if (!kernel) return signal.reason as Ending;
  const { language, python, remote } = kernel.info;
  const forget = remote?.joined ? undefined : noteRemote(caller.options.home, kernel);
  try {
    if (remote?.joined)
      fail(
        problems.badArgument(
          'env',
          "names a person's kernel, which is no fresh process",
          'a kernelspec on that server.',
        ),
      );
    if (language !== 'python')
      fail(
        problems.pythonOnly(
          "run_isolated's env",
          language,
          'Use execute for that env, or lang for a compiler.',
        ),
      );
    await harness?.before(kernel);
    begin();
    if (!signal.aborted)
      kernel.execute({
        id,
        cell: cell.number,
        code,
        inputs,
        room: replyChars,
        argv: ['main.py', ...(header.run?.args ?? [])],
      });
    // As at a script's end, threads that are not daemons get to finish.
    const finished = ended.promise.then(
      async (reached) => (await kernel.request('join_threads', {}), reached),
    );
    let ending = await within(2 ** 31 - 1, finished, signal);
    if (!ending) {
      kernel.interrupt();
      const stopped = signal.reason as Ending;
      const traceback = (await within(TRACEBACK_MS, ended.promise))?.error?.traceback;
      ending = { ...stopped, error: stopped.error && { ...stopped.error, traceback } };
    }
    ending = (await harness?.after(kernel, ending)) ?? ending;
    return {
      ...ending,
      process: { ...ending.process, executable: python ?? (remote && `${remote.name}:${remote.kernelspec}`) },
    };
  } finally {
    await kernel.stop('shutdown');
    forget?.();
  }
}
