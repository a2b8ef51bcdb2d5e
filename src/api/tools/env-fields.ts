/** What the tools that change envs share. */
import * as z from 'zod';
import type { EnvResult } from '../../sessions/env-calls.js';
import { controlFields, hint, warning } from '../schemas.js';
import type { Answer } from '../tool.js';

const MOST_PACKAGES = 200;

export const packagesParameter = z
  .array(z.string().max(1000))
  .max(MOST_PACKAGES)
  .describe(
    `Up to ${MOST_PACKAGES} packages, one per item, e.g. ["scipy", "polars>=1.0"]. Installer options are refused.`,
  );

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

export function envAnswer(result: EnvResult): Answer<EnvResult> {
  const { env, status, path, installer, installed = [] } = result;
  const done = `Env ${JSON.stringify(env)} (${path ?? ''}) is ready. ${installed.length > 0 ? `Installed with ${installer ?? ''}: ${installed.join(', ')}.` : 'It had all of that already.'}`;
  return {
    text: [status === 'ok' ? done : '[running]', result.warning, result.hint].filter(Boolean).join(' '),
    data: result,
  };
}
