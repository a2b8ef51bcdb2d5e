import * as z from 'zod';
import { runNamed, waitForRun } from '../../runs/calls.js';
import { wait } from '../../sessions/calls.js';
import { cellFields, runFields, sessionOrRunParameter, waitParameter } from '../schemas.js';
import { cellAnswer, runAnswer } from '../text.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'wait',
  toolset: 'core',
  title: 'Wait for a cell',
  description: () =>
    'Waits for a cell that execute left "running", "queued" or "input_required", and returns its new output as soon as it ends or asks for input. Given a finished cell, it returns that whole result again. Given a run, it returns all its results, or with cell one snippet\'s. It starts no code, though an input lets the cell go on. Output limits are those of execute; to stop a cell, use interrupt.',
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: {
    session: sessionOrRunParameter,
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
  output: z.object({ ...cellFields, ...runFields }).partial().shape,
  run: async (input, call) => {
    const run = runNamed(call, input.session);
    return run ? runAnswer(await waitForRun(call, run, input)) : cellAnswer(await wait(call, input));
  },
});
