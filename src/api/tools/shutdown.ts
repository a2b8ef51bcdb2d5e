import { WAIT_S } from '../../config/settings.js';
import { abandonedResult, shutdownResult } from '../../replies/control.js';
import { newsInWords } from '../../replies/notices.js';
import { controlAnswer } from '../../replies/text.js';
import { within } from '../../util/time.js';
import { sessionName } from '../common/validation.js';
import { controlFields, sessionParameter } from '../schemas.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'shutdown',
  toolset: 'core',
  title: 'Shut a session down',
  description: () =>
    "Ends the kernel and its child processes and frees the session's name. Variables and checkpoints are lost; files, history and its notebook stay. Use it when the work is done, and reset to start over under the same name.",
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: { session: sessionParameter },
  output: controlFields,
  run: async ({ sessions, caller }, { session: name }) => {
    const setAside = sessions.findSetAside(caller, sessionName(name));
    if (setAside) {
      await sessions.registry.abandon(setAside);
      return controlAnswer(abandonedResult(setAside.header.name, setAside.summary?.notebook));
    }
    const session = sessions.get(caller, sessionName(name));
    const { history } = session;
    const { unfinished, readers } = history.state;
    // A remote server can take longer, and the work goes on.
    await within(WAIT_S.initial * 1000, sessions.remove(session, caller));
    const meanwhile = history.state.readers.activity
      .slice(readers.activity.size)
      .filter((entry) => 'notice' in entry);
    const warning = newsInWords(history, meanwhile.toArray()).join(' ') || undefined;
    return controlAnswer({ ...shutdownResult(session, unfinished), warning });
  },
});
