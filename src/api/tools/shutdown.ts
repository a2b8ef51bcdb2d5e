import { shutdown } from '../../sessions/control.js';
import { controlFields, sessionParameter } from '../schemas.js';
import { controlAnswer } from '../text.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'shutdown',
  toolset: 'core',
  title: 'Shut a session down',
  description: () =>
    'Ends the kernel and its child processes and forgets the session, which frees its memory and its name. Variables and checkpoints are lost; files and its notebook stay. Use it when the work is done, and reset to start over under the same name.',
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: { session: sessionParameter },
  output: controlFields,
  run: async ({ session }, call) => controlAnswer(await shutdown(call, session)),
});
