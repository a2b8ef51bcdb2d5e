/** The calls that run programs, find saved ones, and find the functions that they may call. */
import { isDeepStrictEqual } from 'node:util';
import { confinedCaller, strictConfinement } from '../../config/confinement.js';
import { fail, messageOf, problemOf, problems } from '../../replies/errors/index.js';
import { log } from '../../util/log.js';
import { KEY_KEEP_S } from '../../config/settings.js';
import { DEFAULT_ENV, MANAGED, resolveEnv } from '../../envs/resolve.js';
import { requireSandbox } from '../../envs/tools.js';
import { interruptOnCancel, specOf } from '../../sessions/calls.js';
import { Programs, type SavedProgram } from '../../store/programs.js';
import { followRun, type RunCall } from '../calls.js';
import type { RunReply } from '../report.js';
import { runProgram } from './harness.js';
import { serverNames } from './servers.js';
import { mcpClient, Upstream, type FunctionInfo } from './upstream.js';

export interface ProgramRequest {
  code: string;
  description: string;
  inputs?: Record<string, unknown>;
  input_schema?: Record<string, unknown>;
  idempotency_key?: string;
  wait_s?: number;
}

function programsOf({ caller: { options } }: RunCall): Programs {
  return new Programs(options.home, options.workspace);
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

export async function startProgram(call: RunCall, request: ProgramRequest): Promise<RunReply> {
  const { registry, runs, caller } = call;
  const { description, inputs = {}, input_schema: inputSchema, idempotency_key: key } = request;
  const { programTimeoutS, runKeepS } = caller.options;
  const sandbox = strictConfinement(caller.options);
  const spec = specOf(
    caller,
    { code: request.code, inputs, timeout_s: Math.min(programTimeoutS, sandbox.timeoutS) },
    'python',
  );
  const programs = programsOf(call);
  const earlier = key === undefined ? undefined : runs.find(caller, programs.runOf(key) ?? '');
  if (earlier) {
    const first = earlier.cells[0]?.spec;
    if (first?.code !== spec.code || !isDeepStrictEqual(first.inputs, inputs))
      fail(problems.programKeyReused(earlier.header.id));
    return followRun(
      call,
      earlier,
      earlier.cells,
      request.wait_s,
      'This idempotency_key was used before: this is the first outcome, and nothing ran again.',
    );
  }
  registry.checkRunning();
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
  run.start(caller, (snippet) => runProgram(registry.kernels, snippet, save), 1);
  interruptOnCancel(call, run, run.cells);
  return followRun(call, run, run.cells, request.wait_s);
}

export function startSaved(
  call: RunCall,
  {
    program,
    ...request
  }: { program: string } & Pick<ProgramRequest, 'inputs' | 'wait_s' | 'idempotency_key'>,
): Promise<RunReply> {
  const programs = programsOf(call);
  const saved =
    programs.get(program.trim()) ??
    fail(
      problems.unknownProgram(
        program,
        programs.all().map((each) => each.program),
      ),
    );
  return startProgram(call, { ...saved, ...request });
}

/** Those with the most of the query's words first, as many as a reply holds. */
function best<Item>(
  items: Item[],
  query: string | undefined,
  textOf: (item: Item) => string,
  room: number,
): { found: Item[]; total: number } {
  const words = query?.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const scored = items.map((item) => ({
    item,
    score: words.filter((word) => textOf(item).toLowerCase().includes(word)).length,
  }));
  const matches = scored
    .filter(({ score }) => score > 0 || words.length === 0)
    .sort((a, b) => b.score - a.score);
  const found = matches.filter(
    ({ item }, index) => (room -= JSON.stringify(item).length) >= 0 || index === 0,
  );
  return { found: found.map(({ item }) => item), total: matches.length };
}

export function listPrograms(
  call: RunCall,
  query: string | undefined,
): { programs: Omit<SavedProgram, 'code'>[]; total: number } {
  const all = programsOf(call)
    .all()
    .map(({ program, description, input_schema, saved_at }) => ({
      program,
      description,
      input_schema,
      saved_at,
    }));
  const { found, total } = best(
    all,
    query,
    (each) => `${each.program} ${each.description}`,
    call.caller.options.maxOutputChars,
  );
  return { programs: found, total };
}

export async function searchFunctions(
  { caller }: RunCall,
  query: string,
): Promise<{ functions: FunctionInfo[]; total: number; warning?: string }> {
  const names = serverNames(caller);
  const upstream = new Upstream(caller);
  const listings = await Promise.allSettled(names.map((name) => upstream.functionsOf(name)));
  await upstream.close();
  const all = listings.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
  const troubles = listings.flatMap((each) =>
    each.status === 'rejected' ? problemOf(each.reason).message : [],
  );
  if (names.length === 0)
    troubles.push('No server is configured. The user can add one under "servers" in config.json.');
  const { found, total } = best(
    all,
    query,
    (each) => `${each.name} ${each.description ?? ''}`,
    caller.options.maxOutputChars,
  );
  return { functions: found, total, warning: troubles.join(' ') || undefined };
}
