/** Finds the session that a request means, and shuts one down. Another owner's is not found. */
import { randomBytes } from 'node:crypto';
import { fail, problems } from '../../replies/errors/index.js';
import { sessionForFiles } from '../../files/calls.js';
import { sessionIdOf } from '../../files/links.js';
import { shutdown } from '../../sessions/control.js';
import { isSessionName } from '../../sessions/requests.js';
import type { Session } from '../../sessions/session.js';
import { digestOf } from '../../store/programs.js';
import type { Header } from '../../store/records.js';
import { jsonResponse } from './responses.js';
import { defineRoute, type RestCall } from './route.js';
import { deletedReply, sessionPath, userQuery } from './schemas.js';

const NAMELESS = /^rest-[\da-f]{16}$/;
/** At an owner's limit, a session that nobody named makes way once it has been idle this long. */
const NAMELESS_IDLE_MS = 3_600_000;

/**
 * By its id or its name. An id also finds what the owner uploaded with no user, and with no user
 * given, that of any: LibreChat names the user in only some of its requests.
 */
export function findSession({ registry, caller }: RestCall, id: string): Session | undefined {
  const { options, owner } = caller;
  const reaches = ({ workspace }: Header): boolean =>
    owner?.user === undefined || workspace === options.workspace || workspace === owner.space;
  const sessions = registry.ownedBy(caller);
  return (
    sessions.find(({ header }) => sessionIdOf(header) === id && reaches(header)) ??
    sessions.find(({ header }) => header.name === id && header.workspace === options.workspace)
  );
}

/** The session, with the call moved into the space that has it. */
export function enter(call: RestCall, id: string): Session {
  const session = findSession(call, id) ?? fail(problems.notFound('That session'));
  call.caller = { ...call.caller, options: { ...call.caller.options, workspace: session.header.workspace } };
  call.subject.session = session.header.name;
  return session;
}

/** A run's files are fetched as a session's are. */
export function headerOf(call: RestCall, id: string): Header {
  const header =
    findSession(call, id)?.header ??
    call.runs.find(call.caller, id)?.header ??
    fail(problems.notFound('That session'));
  call.subject.session = header.name;
  return header;
}

export function openSession(
  call: RestCall,
  id: string | null | undefined,
  entity: string | null | undefined,
): Session {
  if (id) return enter(call, id);
  const { registry, caller } = call;
  const name = entity
    ? isSessionName(entity)
      ? entity
      : `entity-${digestOf(entity).slice(0, 32)}`
    : `rest-${randomBytes(8).toString('hex')}`;
  const owned = registry.ownedBy(caller);
  if (owned.length >= caller.options.maxOwnerSessions && !registry.find(caller, name)) {
    const spare = owned.filter(
      (each) =>
        NAMELESS.test(each.header.name) &&
        each.isIdle &&
        Date.now() - each.ledger.lastActive > NAMELESS_IDLE_MS,
    );
    const [oldest] = spare.sort((a, b) => a.ledger.lastActive - b.ledger.lastActive);
    if (oldest) void registry.remove(oldest);
  }
  call.subject.session = name;
  return sessionForFiles(call, name);
}

export const deleteSession = defineRoute(
  {
    method: 'delete',
    path: '/sessions/{session_id}',
    operationId: 'deleteSession',
    summary: 'Shut a session down.',
    request: { params: sessionPath, query: userQuery },
    responses: jsonResponse(deletedReply),
  },
  async (c) => {
    const { call } = c.var;
    const { name } = enter(call, c.req.valid('param').session_id).header;
    await shutdown(call, name);
    return c.json({ status: 'deleted' } as const);
  },
);
