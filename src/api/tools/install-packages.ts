import * as z from 'zod';
import { install } from '../../sessions/env-calls.js';
import { waitParameter } from '../schemas.js';
import { defineTool } from '../tool.js';
import { envAnswer, envFields, packagesParameter } from './env-fields.js';

export default defineTool({
  name: 'install_packages',
  toolset: 'envs',
  title: 'Install packages',
  description: () =>
    'Downloads packages into an env with the installer that fits it (uv, pip, conda or pixi), which may upgrade others. Live sessions can import them at once and keep their variables. It refuses a system Python (use create_env) and remote envs. If it outlasts wait_s, the status is "running": repeat the same call.',
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: true },
  input: {
    env: z.string().describe('The env, as in execute, e.g. "default".'),
    packages: packagesParameter.min(1).describe(packagesParameter.description ?? ''),
    wait_s: waitParameter,
  },
  output: envFields,
  run: async (input, call) => envAnswer(await install(call, input)),
});
