/** What the tools for programs share: their parameters, and running one. */
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { confinedCaller, strictConfinement } from '../../config/confinement.js';
import { KEY_KEEP_S } from '../../config/settings.js';
import { DEFAULT_ENV, MANAGED, resolveEnv } from '../../envs/resolve.js';
import { requireSandbox } from '../../envs/tools.js';
import { fail, messageOf, problems } from '../../replies/errors/index.js';
import type { Reply } from '../../replies/pictures.js';
import { warnings } from '../../replies/warnings.js';
import { runProgram } from '../../runs/programs/harness.js';
import { mcpClient } from '../../runs/programs/upstream.js';
import { Programs, type SavedProgram } from '../../store/programs.js';
import { duration } from '../../util/format.js';
import { log } from '../../util/log.js';
import { interruptOnCancel, specOf } from './admission.js';
import type { Call } from '../call.js';
import { followRun } from './follow.js';
import { waitParameter, type RunResult } from '../schemas.js';
import type { Fields } from '../tool.js';

export const anyObject = z.record(z.string(), z.unknown());

export const programParameters = {
  inputs: anyObject
    .optional()
    .describe(
      'JSON object that the program sees as the dict `inputs`, e.g. {"folder": "notes"}. Default {}.',
    ),
  idempotency_key: z
    .string()
    .max(256)
    .optional()
    .describe(
      `Any text up to 256 characters. Repeating it within ${duration(KEY_KEEP_S * 1000)} returns the first outcome and runs nothing.`,
    ),
  wait_s: waitParameter,
};

export const RUNS_CODE = {
  readOnlyHint: false,
  destructiveHint: true,
  idempotentHint: false,
  openWorldHint: true,
};

type ProgramRequest = Pick<SavedProgram, 'code' | 'description' | 'input_schema'> &
  Fields<typeof programParameters>;

export function programsOf({ caller: { options } }: Call): Programs {
  return new Programs(options.home, options.workspace);
}

export async function startProgram(call: Call, request: ProgramRequest): Promise<Reply<RunResult>> {
  const { sessions, runs, kernels, caller } = call;
  const {
    description,
    inputs = {},
    input_schema: inputSchema,
    idempotency_key: key,
    wait_s: waitS,
  } = request;
  const { programTimeoutS, runKeepS } = caller.options;
  const sandbox = strictConfinement(caller.options);
  const spec = specOf(
    caller,
    { code: request.code, inputs, timeoutS: Math.min(programTimeoutS, sandbox.timeoutS) },
    'python',
  );
  const programs = programsOf(call);
  const earlier = key === undefined ? undefined : runs.find(caller, programs.runOf(key) ?? '');
  if (earlier) {
    const first = earlier.history.state.cells.get(1)?.spec;
    if (first?.code !== spec.code || !isDeepStrictEqual(first.inputs, inputs))
      fail(problems.programKeyReused(earlier.header.id));
    return followRun(call, earlier, { waitS, warning: warnings.repeatedProgram });
  }
  sessions.checkRunning();
  requireSandbox(confinedCaller(caller));
  if (inputSchema) checkAgainst(inputSchema, inputs);
  const chosen = resolveEnv(DEFAULT_ENV, caller);
  const env = (chosen.remote ?? chosen.program) ? MANAGED : chosen;
  const keepS = key === undefined ? runKeepS : Math.max(runKeepS, KEY_KEEP_S);
  const run = runs.create(caller, {
    env,
    sandbox,
    run: { lang: 'python', args: [], program: { description, inputSchema } },
    keepS,
    specs: [spec],
  });
  const save = (): string | undefined => {
    try {
      return programs.save({ description, code: spec.code, input_schema: inputSchema });
    } catch (error) {
      return void log(`A program could not be saved: ${messageOf(error)}`);
    }
  };
  try {
    if (key !== undefined) programs.claim(key, run.header.id);
  } catch (error) {
    run.interrupt();
    throw error;
  }
  run.start(caller, (snippet) => runProgram(kernels, snippet, save), 1);
  interruptOnCancel(call, () => run.interrupt());
  return followRun(call, run, { waitS });
}

function checkAgainst(schema: Record<string, unknown>, inputs: object): void {
  let fault: string | undefined;
  try {
    fault = mcpClient().faultIn(inputs, schema);
  } catch (error) {
    fail(
      problems.badArgument(
        'input_schema',
        `cannot be used (${messageOf(error).slice(0, 300)})`,
        'a JSON Schema for inputs.',
      ),
    );
  }
  if (fault !== undefined)
    fail(
      problems.badArgument(
        'inputs',
        `does not fit input_schema: ${fault.slice(0, 1000).replace(/\.$/, '')}`,
        JSON.stringify(schema).slice(0, 2000),
      ),
    );
}
