import * as z from 'zod';
import { INTERRUPT_GRACE_S } from '../../config/settings.js';
import { interruptRun, runNamed } from '../../runs/calls.js';
import { interrupt } from '../../sessions/control.js';
import { controlFields, sessionOrRunParameter } from '../schemas.js';
import { controlAnswer } from '../text.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'interrupt',
  toolset: 'core',
  title: 'Interrupt a session',
  description: () =>
    `Stops the running cell, as Ctrl-C does, and drops the queued ones. Child processes get the signal too, earlier cells' included. Variables are kept. Answers within ${INTERRUPT_GRACE_S} s; if the cell is still running then, use reset. Given a run, it ends its processes.`,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: {
    session: sessionOrRunParameter,
    cell: z
      .int()
      .min(1)
      .optional()
      .describe('Act only if this cell is running; if it is queued, drop only it. Default: any cell.'),
  },
  output: controlFields,
  run: async ({ session, cell }, call) => {
    const run = runNamed(call, session);
    return controlAnswer(await (run ? interruptRun(run, cell) : interrupt(call, session, cell)));
  },
});
