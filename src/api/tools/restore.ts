import * as z from 'zod';
import { restore } from '../../sessions/variables/calls.js';
import { sessionParameter, waitParameter } from '../schemas.js';
import { controlAnswer } from '../text.js';
import { defineTool } from '../tool.js';
import { checkpointFields } from './checkpoint-fields.js';

export default defineTool({
  name: 'restore',
  toolset: 'notebook',
  title: 'Undo, go back or fork',
  description: () =>
    `Puts a Python session's variables back as they were. By default it undoes the last cell (even one that only looked), reset or restore. With into, it forks a new session from there and leaves this one as it is; to fork the present, pass the last cell's number. Files and other side effects are not undone, and no cell is rerun. Variables that a checkpoint cannot hold, such as connections, are kept and named. If no checkpoint stands exactly there, nothing changes and the choices are listed; read_history marks them too.`,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false },
  input: {
    session: sessionParameter,
    checkpoint: z
      .string()
      .optional()
      .describe(
        'A label, or a cell\'s number for the variables just after it, e.g. "7". Default: before the last cell, reset or restore.',
      ),
    into: z
      .string()
      .optional()
      .describe('Name of a new session to get the variables, e.g. "sales-try". Default: restore in place.'),
    wait_s: waitParameter,
  },
  output: checkpointFields,
  run: async (input, call) => controlAnswer(await restore(call, input)),
});
