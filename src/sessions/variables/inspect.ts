/** Describes a session's variables, without a cell and without waiting for one. */
import { fail, problems } from '../../replies/errors/index.js';
import { describeFailure } from '../../replies/errors/kernels.js';
import type { RequestFailure, Result } from '../../kernel/protocol.js';
import { WAIT_S } from '../../config/settings.js';
import { within } from '../../util/time.js';
import { clip } from '../../outputs/text.js';
import type { Call } from '../calls.js';
import { takeNotices } from '../notices.js';
import { kernelOf, withHelpers } from './calls.js';
import type { Variable } from './words.js';

export type Detail = Omit<Result<'inspect'>, 'invalid' | 'missing' | 'known' | 'type'> & Variable;

export interface Inspection {
  session: string;
  variables?: Variable[];
  total?: number;
  variable?: Detail;
  warning?: string;
}

/** The helper gives up well before this, unless native code keeps it from running. */
const ANSWER_MS = 8000;

/** As many of the first items as fit. */
function fitting<Item>(items: Item[], room: number): Item[] {
  const over = items.findIndex((item) => (room -= JSON.stringify(item).length) < 0);
  return over < 0 ? items : items.slice(0, Math.max(over, 1));
}

export async function inspect(call: Call, request: { session: string; name?: string }): Promise<Inspection> {
  const { caller, signal } = call;
  const session = withHelpers(call, request.session, 'inspect');
  const { name } = request;
  session.ledger.lastActive = Date.now();
  const kernel =
    (await within(WAIT_S.initial * 1000 - ANSWER_MS, kernelOf(call, session), signal)) ??
    fail(problems.notInspected('it is still starting or loading its variables'));
  const answered = async <T>(request: Promise<T>): Promise<T> =>
    (await within(ANSWER_MS, request, signal)) ??
    fail(problems.notInspected("native code holds Python's lock"));
  const room = Math.min(caller.options.maxOutputChars, caller.options.maxReplyBytes / 16);
  const found =
    name === undefined
      ? listing(await answered(kernel.request('list_variables', {})), room)
      : { variable: detail(name, await answered(kernel.request('inspect', { name })), room) };
  return {
    session: session.header.name,
    ...found,
    warning: takeNotices(session, caller).join(' ') || undefined,
  };
}

function listing(
  answer: Result<'list_variables'> | RequestFailure,
  room: number,
): Pick<Inspection, 'variables' | 'total'> {
  if ('failure' in answer) fail(problems.notInspected(describeFailure(answer.failure)));
  return { variables: fitting(answer.variables, room), total: answer.total };
}

function detail(name: string, answer: Result<'inspect'> | RequestFailure, room: number): Detail {
  if ('failure' in answer) fail(problems.notInspected(describeFailure(answer.failure)));
  const { invalid, missing, known = [], type, ...facts } = answer;
  if (invalid !== undefined)
    fail(
      problems.badArgument(
        'name',
        `cannot be followed: ${invalid}`,
        'a variable with attributes and literal indexes, e.g. "runs[0].loss". Use execute for calls.',
      ),
    );
  if (missing !== undefined) fail(problems.unknownVariable(name, missing, known));
  if (type === undefined)
    fail(problems.notInspected(facts.note === undefined ? 'reading it failed' : 'reading it takes too long'));
  const cut = (text: string | undefined): string | undefined =>
    text && clip(text, Math.max(100, Math.floor(room / 4))).text;
  return {
    name,
    type,
    ...facts,
    preview: cut(facts.preview),
    head: cut(facts.head),
    doc: cut(facts.doc),
    columns: facts.columns && fitting(facts.columns, room / 2),
    members: facts.members && fitting(facts.members, room / 2),
  };
}
