/** What `create_env` and `install_packages` share. Their work outlasts a call, and the same call joins it again. */
import * as z from 'zod';
import { isRestricted, type Caller } from '../../config/caller.js';
import { WAIT_S } from '../../config/settings.js';
import type { Report } from '../../envs/installers.js';
import { isExposed } from '../../envs/trust.js';
import { fail, problems } from '../../replies/errors/index.js';
import { throttled } from '../../replies/progress.js';
import { some } from '../../util/format.js';
import { within } from '../../util/time.js';
import type { Call, EnvChange } from '../call.js';
import { controlFields, hint, warning } from '../schemas.js';
import type { Fields } from '../tool.js';

const MAX_LISTED = 60;
const MAX_PACKAGES = 200;

export const packagesParameter = z
  .array(z.string().max(1000))
  .max(MAX_PACKAGES)
  .describe(`One per item, e.g. ["scipy", "polars>=1.0"].`);

export const envFields = {
  ok: controlFields.ok,
  env: z.string().describe('What to pass as env.'),
  status: z.enum(['ok', 'running']).describe('running means that the work goes on; repeat the call.'),
  path: z.string().optional().describe("The env's folder."),
  installer: z.string().optional().describe('The installer that was used.'),
  installed: z.array(z.string()).optional().describe('Packages added or changed, with their versions.'),
  needs_reset: z.array(z.string()).optional().describe('Sessions that had loaded a package that changed.'),
  warning,
  hint,
};

export type EnvResult = Fields<typeof envFields>;

/** An installer runs a package's own code, and an env's interpreter, outside any sandbox. */
export function checkAllowed(caller: Caller, python?: string): void {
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

/** Jobs of one `lane` run one after another. Calls with the same lane and `request` share a job. */
export async function followJob(
  call: Call,
  env: string,
  lane: string,
  request: unknown[],
  waitS: number | undefined,
  work: (report: Report) => Promise<EnvChange>,
): Promise<EnvResult> {
  const key = JSON.stringify([lane, ...request]);
  const job = call.envJobs.join(key, work, lane);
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

  call.envJobs.forget(key, job);
  const { prefix, installer, installed, warning, stale = [] } = await job.done;
  const own = stale
    .filter(({ workspace }) => workspace === call.caller.options.workspace)
    .map(({ name }) => name);
  return {
    ok: true,
    env,
    status: 'ok',
    path: prefix,
    installer,
    installed:
      installed.length > MAX_LISTED
        ? [...installed.slice(0, MAX_LISTED), `and ${installed.length - MAX_LISTED} more`]
        : installed,
    needs_reset: own.length > 0 ? own : undefined,
    warning,
    hint:
      own.length > 0
        ? `Session ${some(own)} had loaded a package that changed, and needs a reset to use the new version.`
        : undefined,
  };
}
