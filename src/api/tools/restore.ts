import * as z from 'zod';
import { WAIT_S } from '../../config/settings.js';
import { fail, problems } from '../../replies/errors/index.js';
import { sentences } from '../../replies/errors/phrases.js';
import { warningOf } from '../../replies/notices.js';
import { controlAnswer } from '../../replies/text.js';
import { warnings } from '../../replies/warnings.js';
import { targetOf } from '../../sessions/checkpoints/targets.js';
import type { Session } from '../../sessions/session.js';
import type { Call } from '../call.js';
import { instrumentedSession } from '../common/lookup.js';
import { sessionName } from '../common/validation.js';
import { checkpointFields, sessionParameter, waitParameter, type CheckpointResult } from '../schemas.js';
import { defineTool } from '../tool.js';
import { awaitTurn } from '../common/turns.js';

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
  run: async (call, { session: name, checkpoint, into, wait_s = WAIT_S.initial }) => {
    const { sessions, caller } = call;
    const session = instrumentedSession(call, name, 'restore');
    if (into !== undefined)
      return controlAnswer(await fork(call, session, sessionName(into), checkpoint, wait_s));
    sessions.checkRoom(caller, session);
    const turn = session.checkpoints.restore(caller, session.inbox(caller), checkpoint);
    return controlAnswer(await awaitTurn(call, session, 'restore', turn, wait_s));
  },
});

/** The source is only read, so this need not wait for its cells. Half of the wait is for a checkpoint that is due. */
async function fork(
  call: Call,
  source: Session,
  name: string,
  checkpoint: string | undefined,
  waitS: number,
): Promise<CheckpointResult> {
  const { sessions, caller, signal } = call;
  await source.checkpoints.settle(waitS * 500, signal);
  signal.throwIfAborted();
  if (sessions.find(caller, name)) fail(problems.sessionExists(name));
  const target = targetOf(source.history.state.timeline, checkpoint);
  sessions.checkRoom(caller);
  const { env, cwd, sandbox, folder, id } = source.header;
  const session = sessions.create(caller, name, {
    env,
    cwd,
    sandbox,
    folder,
    forkOf: { id, name: source.header.name },
  });
  const turn = session.checkpoints.fork(caller, source.history, target);
  void turn.settled.then(({ status }) => (status === 'rejected' ? sessions.remove(session) : undefined));
  const result = await awaitTurn(call, session, 'restore', turn, waitS / 2);
  const news = warningOf(source, source.inbox(caller).takeNews());
  return {
    ...result,
    warning: sentences(news && warnings.inSource(source.header, news), result.warning) || undefined,
  };
}
