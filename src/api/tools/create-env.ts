import * as z from 'zod';
import { create } from '../../sessions/env-calls.js';
import { waitParameter } from '../schemas.js';
import { defineTool } from '../tool.js';
import { envAnswer, envFields, packagesParameter } from './env-fields.js';

export default defineTool({
  name: 'create_env',
  toolset: 'envs',
  title: 'Create an env',
  description: () =>
    'Builds a new Python env in the envs directory, downloading its packages; pass its name as env to execute. Use it for another Python version or a clean set of packages, and install_packages to add to an existing env, which this never replaces. If it outlasts wait_s, the status is "running": repeat the same call. A failure leaves nothing behind.',
  annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: true },
  input: {
    name: z.string().describe('Up to 64 letters, digits, ".", "_" or "-", e.g. "ml".'),
    packages: packagesParameter.optional(),
    python: z
      .string()
      .optional()
      .describe(
        'A version from 3.9, e.g. "3.12", or the path of an interpreter. Default: the first Python found.',
      ),
    wait_s: waitParameter,
  },
  output: envFields,
  run: async (input, call) => envAnswer(await create(call, input)),
});
