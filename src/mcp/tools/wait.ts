import * as z from 'zod';
import { wait } from '../../sessions/calls.js';
import { cellFields, sessionParameter, waitParameter } from '../schemas.js';
import { cellAnswer } from '../text.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'wait',
  toolset: 'core',
  title: 'Wait for a cell',
  description: () =>
    'Waits for a cell that execute left "running", "queued" or "input_required", and returns its new output as soon as it ends or asks for input. Given a finished cell, it returns that whole result again. It starts no code, though an input lets the cell go on. Output limits are those of execute; to stop a cell, use interrupt.',
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: {
    session: sessionParameter,
    cell: z
      .int()
      .min(1)
      .optional()
      .describe('Cell number, from 1. Default: the oldest cell that is unfinished or has unread output.'),
    wait_s: waitParameter,
    input: z
      .string()
      .optional()
      .describe(
        'The answer to a prompt from input(), getpass() or the debugger; "\\n" for an empty line. It is not stored.',
      ),
  },
  output: cellFields,
  run: async (input, call) => cellAnswer(await wait(call, input)),
});
