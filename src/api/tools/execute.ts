import * as z from 'zod';
import { MAX_TIMEOUT_S } from '../../config/settings.js';
import { size } from '../../util/format.js';
import { execute } from '../../sessions/calls.js';
import { cellFields, newSessionParameter, waitParameter } from '../schemas.js';
import { cellAnswer, rightsInWords } from '../text.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'execute',
  toolset: 'core',
  title: 'Run a cell',
  description: (limits) =>
    `Runs code as the next cell of a named IPython session, and returns what it printed, its last expression, plots and errors. Variables stay for later cells. Magics, !commands and top-level await work. ${rightsInWords(limits)}
If the cell outlasts wait_s, the status is "running" and it goes on: call wait, not execute again. Cells sent to a busy session queue in order, and are skipped if one ahead fails.
Limits: ${size(limits.maxCodeBytes)} of code; a reply holds ${limits.maxOutputChars} characters and ${limits.maxImages} images, and names the files with the rest.`,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: {
    session: newSessionParameter,
    code: z.string().describe('The cell, as in a notebook, e.g. "df.describe()".'),
    env: z
      .string()
      .optional()
      .describe(
        'Env for a new session: a name from list_envs or the envs directory, e.g. "ml", or the path of an env or its Python. Default "default": the project\'s env, else one with numpy, pandas and matplotlib.',
      ),
    cwd: z
      .string()
      .optional()
      .describe(
        'Folder that a new session starts in, absolute or relative to the workspace. Default: the workspace.',
      ),
    timeout_s: z
      .number()
      .positive()
      .max(MAX_TIMEOUT_S)
      .optional()
      .describe(
        `Interrupt the cell after it has run this many seconds, up to ${MAX_TIMEOUT_S}; variables stay. Default: never.`,
      ),
    wait_s: waitParameter,
    inputs: z
      .record(z.string(), z.unknown())
      .optional()
      .describe(
        'JSON object that the cell sees as the dict `inputs`, e.g. {"name": "O\'Neil"}. Saves quoting data into code.',
      ),
    idempotency_key: z
      .string()
      .max(256)
      .optional()
      .describe(
        "Any text up to 256 characters. Repeating it with the same code returns the first cell's result and runs nothing.",
      ),
  },
  output: cellFields,
  run: async (input, call) => cellAnswer(await execute(call, input)),
});
