/** Serves a running program's calls, and takes its result (see kernels/kernelmux_kernel/program.py). */
import PQueue from 'p-queue';
import type { Caller } from '../../config/caller.js';
import { fail, problemOf, problems } from '../../replies/errors/index.js';
import { within } from '../../util/time.js';
import { parseJson } from '../../util/values.js';
import type { KernelFactory } from '../../kernel/factory.js';
import type { Kernel } from '../../kernel/types.js';
import { runPython } from '../python.js';
import type { Ending } from '../../sessions/events.js';
import type { Snippet } from '../run.js';
import { Upstream } from './upstream.js';

const CALLS_AT_ONCE = 16;
const MAX_RESULT_BYTES = 10_000_000;
const RESULT_MS = 20_000;

class ToolCalls {
  count = 0;
  private readonly open = new Map<unknown, AbortController>();
  private readonly queue = new PQueue({ concurrency: CALLS_AT_ONCE });

  constructor(
    private readonly upstream: Upstream,
    private readonly caller: Caller,
  ) {}

  /** Each request returns when the program has made calls. This ends with its kernel. */
  async serve(kernel: Kernel): Promise<void> {
    for (;;) {
      const batch = await kernel.request('program_calls', {});
      if ('failure' in batch) return;
      for (const call of batch.calls) {
        const { id } = call;
        if ('cancel' in call) {
          this.open.get(id)?.abort();
          continue;
        }
        const stop = new AbortController();
        this.open.set(id, stop);
        void this.answer(call.name, call.args, stop.signal).then((answer) => {
          this.open.delete(id);
          return kernel.request('program_answer', { id, ...answer });
        });
      }
    }
  }

  private async answer(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<object> {
    const { maxProgramCalls } = this.caller.options;
    try {
      if (this.count >= maxProgramCalls)
        fail(problems.overLimit('The program makes too many calls', 'maxProgramCalls', maxProgramCalls, ''));
      this.count += 1;
      return { value: await this.queue.add(() => this.upstream.call(name, args, signal), { signal }) };
    } catch (error) {
      const { code, message } = problemOf(error);
      return { error: { code, message } };
    }
  }
}

/** `save` keeps a program that has succeeded, and returns its id. */
export async function runProgram(
  kernels: KernelFactory,
  snippet: Snippet,
  save: () => string | undefined,
): Promise<Ending> {
  const upstream = new Upstream(snippet.caller);
  const calls = new ToolCalls(upstream, snippet.caller);
  try {
    return await runPython(kernels, snippet, {
      before: async (kernel) => {
        if ('failure' in (await kernel.request('program_begin', {})))
          fail(problems.notInstrumented('A program'));
        void calls.serve(kernel);
      },
      after: async (kernel, ending) => {
        if (ending.status !== 'ok') return { ...ending, program: { calls: calls.count } };
        const reply = await within(
          RESULT_MS,
          kernel.request('program_result', { max_bytes: MAX_RESULT_BYTES }),
          snippet.signal,
        );
        const failure = reply && 'failure' in reply ? reply.failure : undefined;
        const answer = reply && !('failure' in reply) ? reply : undefined;
        const result =
          typeof answer?.json === 'string' &&
          answer.json.length <= MAX_RESULT_BYTES &&
          parseJson(answer.json) !== undefined
            ? answer.json
            : undefined;
        if (result !== undefined || answer?.unset)
          return { ...ending, program: { calls: calls.count, result, saved: save() } };
        return {
          status: 'error',
          cause: {
            kind: 'badResult',
            fault: failure?.detail?.slice(0, 300).toWellFormed(),
            limit: MAX_RESULT_BYTES,
          },
          process: { exitCode: 1 },
          program: { calls: calls.count },
        };
      },
    });
  } finally {
    await upstream.close();
  }
}
