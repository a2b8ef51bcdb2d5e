import * as z from 'zod';
import { runNotebook } from '../../sessions/notebook-calls.js';
import { cellFields, newSessionParameter, waitParameter } from '../schemas.js';
import { cellAnswer } from '../text.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'run_notebook',
  toolset: 'notebook',
  title: 'Run a notebook',
  description: () =>
    'Runs the code cells of an existing .ipynb or "# %%" script as cells of a session, in order, and stops at the first error. The file is never changed, and its variables are then there for execute. A new session starts in the file\'s folder. If it outlasts wait_s it goes on, and wait follows it to the end. The code has the rights and output limits of execute.',
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: {
    session: newSessionParameter,
    path: z
      .string()
      .describe('The .ipynb or .py file, absolute or relative to the session\'s folder, e.g. "load.ipynb".'),
    cells: z
      .string()
      .optional()
      .describe(
        'Which code cells, counted from 1, e.g. "1-3,7,9-". Default: all but those tagged skip-execution.',
      ),
    env: z.string().optional().describe('Env for a new session, as in execute. Default "default".'),
    wait_s: waitParameter,
  },
  output: cellFields,
  run: async (input, call) => cellAnswer(await runNotebook(call, input)),
});
