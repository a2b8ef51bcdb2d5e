import * as z from 'zod';
import { MAX_NAME_CHARS } from '../../config/settings.js';
import { size } from '../../util/format.js';
import { checkpoint } from '../../sessions/variables/calls.js';
import { sessionParameter, waitParameter } from '../schemas.js';
import { controlAnswer } from '../text.js';
import { defineTool } from '../tool.js';
import { checkpointFields } from './checkpoint-fields.js';

export default defineTool({
  name: 'checkpoint',
  toolset: 'notebook',
  title: 'Save the variables',
  description: ({ checkpoints, maxCheckpointBytes }) =>
    `Saves a Python session's variables now, for restore, and names any that cannot be saved (connections, open files, generators). ${checkpoints ? 'Checkpoints are also taken automatically between cells, but old ones are dropped: use this' : 'Use it'} before a risky step, with a label to keep it until the session ends. It waits for running cells and changes no variable. A session's checkpoints take up to ${size(maxCheckpointBytes)}.`,
  annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  input: {
    session: sessionParameter,
    label: z
      .string()
      .optional()
      .describe(
        `A name to restore it by, up to ${MAX_NAME_CHARS} characters and not a number, e.g. "cleaned". Used again, it moves to the new checkpoint.`,
      ),
    wait_s: waitParameter,
  },
  output: checkpointFields,
  run: async (input, call) => controlAnswer(await checkpoint(call, input)),
});
