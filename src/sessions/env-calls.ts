/** The calls that build and extend envs. The work outlasts a call, and the same call joins it again. */
import { isRestricted, type Caller } from '../config/caller.js';
import { fail, problems } from '../replies/errors/index.js';
import { WAIT_S } from '../config/settings.js';
import { within } from '../util/time.js';
import { some } from '../util/format.js';
import { checkEnvName } from '../envs/create.js';
import { checkInstallable, type Change } from '../envs/install.js';
import { checkPackages, type Report } from '../envs/installers.js';
import { Jobs } from '../envs/jobs.js';
import { groundOf, resolveEnv } from '../envs/resolve.js';
import { isExposed } from '../envs/trust.js';
import type { Call } from './calls.js';
import { throttled } from './progress.js';
import type { Session } from './session.js';

export interface EnvResult {
  ok: true;
  env: string;
  status: 'ok' | 'running';
  path?: string;
  installer?: string;
  installed?: string[];
  needs_reset?: string[];
  warning?: string;
  hint?: string;
}

const MOST_LISTED = 60;
const ASK_MS = 3000;

const jobs = new Jobs<Change & { stale?: Session[] }>();

/** An installer runs a package's own code, and an env's interpreter, outside any sandbox. */
function checkAllowed(caller: Caller, python?: string): void {
  if (isRestricted(caller) && !caller.options.allowEnvChanges)
    fail(
      problems.sandboxRefuses(
        'This client may not make or change envs',
        'Ask the user to install the packages, or use an env from list_envs.',
      ),
    );
  if (python !== undefined && isExposed(caller, python))
    fail(
      problems.sandboxRefuses(
        'That env is in the workspace, which confined code can write',
        'Use an env outside the workspace.',
      ),
    );
}

export function create(
  call: Call,
  request: { name: string; packages?: string[]; python?: string; wait_s?: number },
): Promise<EnvResult> {
  const { name, python } = request;
  checkAllowed(call.caller);
  checkEnvName(name);
  const packages = checkPackages(request.packages ?? []);
  if (python !== undefined && /[/\\]/.test(python))
    checkAllowed(call.caller, resolveEnv(python, call.caller).python);
  const lane = `${call.caller.options.envsDir}/${name}`;
  return follow(call, name, lane, ['create', packages.toSorted(), python], request.wait_s, (report) =>
    call.registry.envs.create(call.caller, name, packages, python, report),
  );
}

export function install(
  call: Call,
  request: { env: string; packages: string[]; wait_s?: number },
): Promise<EnvResult> {
  const { caller, registry } = call;
  checkAllowed(caller);
  const packages = checkPackages(request.packages);
  const env = resolveEnv(request.env, caller);
  checkInstallable(env);
  checkAllowed(caller, env.python);
  const ground = groundOf(env);
  return follow(
    call,
    request.env,
    ground,
    ['install', packages.toSorted()],
    request.wait_s,
    async (report) => {
      const change = await registry.envs.install(caller, env, packages, report);
      const users = registry.all().filter((session) => groundOf(session.header.env) === ground);
      const stale = await Promise.all(
        users.map(async (session) => ((await refresh(session, change.replaced)) ? [session] : [])),
      );
      return { ...change, stale: stale.flat() };
    },
  );
}

/** Has the kernel see the new packages. True if it had loaded one that was replaced. */
async function refresh({ slot, ledger }: Session, modules: string[]): Promise<boolean> {
  const answer = slot.kernel && (await within(ASK_MS, slot.kernel.request('refresh', { modules })));
  // A kernel too busy to answer may have loaded any of them.
  const loaded =
    answer === undefined || ('failure' in answer && answer.failure.kind === 'unreachable')
      ? slot.kernel
        ? modules
        : []
      : 'loaded' in answer
        ? answer.loaded
        : [];
  if (loaded.length === 0) return false;
  ledger.record({
    t: 'notice',
    text: `${some(loaded)} changed on disk, but this kernel keeps the version that it had loaded. Call reset to use the new one.`,
  });
  return true;
}

async function follow(
  call: Call,
  env: string,
  lane: string,
  wish: unknown[],
  waitS: number | undefined,
  work: (report: Report) => Promise<Change & { stale?: Session[] }>,
): Promise<EnvResult> {
  const key = JSON.stringify([lane, ...wish]);
  const job = jobs.join(key, work, lane);
  const listener = throttled(call.onProgress);
  job.listeners.add(listener);
  const ended = await within((waitS ?? WAIT_S.initial) * 1000, Promise.allSettled([job.done]), call.signal);
  job.listeners.delete(listener);
  call.signal.throwIfAborted();
  if (!ended)
    return {
      ok: true,
      env,
      status: 'running',
      hint: `It goes on (${job.step}). Repeat this call to wait for it.`,
    };

  jobs.forget(key, job);
  const { prefix, installer, installed, warning, stale = [] } = await job.done;
  const own = stale
    .filter(({ header }) => header.workspace === call.caller.options.workspace)
    .map(({ header }) => header.name);
  return {
    ok: true,
    env,
    status: 'ok',
    path: prefix,
    installer,
    installed:
      installed.length > MOST_LISTED
        ? [...installed.slice(0, MOST_LISTED), `and ${installed.length - MOST_LISTED} more`]
        : installed,
    needs_reset: own.length > 0 ? own : undefined,
    warning,
    hint:
      own.length > 0
        ? `Session ${some(own)} had loaded a package that changed, and needs a reset to use the new version.`
        : undefined,
  };
}
