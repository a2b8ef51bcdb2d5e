import { reset } from '../../sessions/control.js';
import { controlFields, sessionParameter } from '../schemas.js';
import { controlAnswer } from '../text.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'reset',
  toolset: 'core',
  title: 'Reset a session',
  description: () =>
    'Replaces the kernel with a new one, with the same name, env and folder. All variables are gone (restore can bring back saved ones), and unfinished cells and child processes end; files stay. It works however stuck the kernel is. Try interrupt first to keep the variables.',
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false },
  input: { session: sessionParameter },
  output: controlFields,
  run: async ({ session }, call) => controlAnswer(await reset(call, session)),
});
