/** One call of a tool, from any door: it always ends in an answer, and in a line of the audit log. */
import { fail, problemOf, problems, problemText } from '../replies/errors/index.js';
import { log } from '../util/log.js';
import { recordOf, stringOf } from '../util/values.js';
import type { RunCall } from '../runs/calls.js';
import { audited, type Door, type Subject } from '../store/audit.js';
import type { Answer, Tool } from './tool.js';

export async function callTool(
  tools: Tool[],
  name: string,
  args: unknown,
  call: RunCall,
  door: Door,
): Promise<Answer<object>> {
  const { session, code, codes } = recordOf(args);
  const sent = code ?? codes;
  const subject: Subject = {
    tool: name,
    session: stringOf(session) || undefined,
    code: typeof sent === 'string' || sent === undefined ? sent : JSON.stringify(sent),
  };
  const logAs = audited(call.caller, door, subject);
  try {
    const tool =
      tools.find((each) => each.name === name) ??
      fail(
        problems.unknownTool(
          name,
          tools.map((each) => each.name),
        ),
      );
    const answer = await tool.call(args, call);
    const { status, run } = recordOf(answer.data);
    subject.session ??= stringOf(run) || undefined;
    logAs(name === 'interrupt' ? 'ok' : stringOf(status) || 'ok');
    return answer;
  } catch (error) {
    const problem = problemOf(error);
    const unheard = call.signal.aborted && problem.code === 'internal_error';
    if (problem.code === 'internal_error' && !unheard) log(`${name} failed`, error);
    logAs(unheard ? (call.cancelled() ? 'cancelled' : 'disconnected') : problem.code);
    return { text: problemText(problem), data: { ok: false, error: problem }, isError: true };
  }
}
