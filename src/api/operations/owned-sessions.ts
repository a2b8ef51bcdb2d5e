/** An owner's sessions, by the ids that REST clients know. Another owner's is not found. */
import { randomBytes } from 'node:crypto';
import { sessionIdOf } from '../../files/ids.js';
import { fail, problems } from '../../replies/errors/index.js';
import type { Session } from '../../sessions/session.js';
import { digestOf } from '../../store/programs.js';
import type { Call } from '../call.js';
import { ownedSession, sessionForFiles } from '../common/lookup.js';
import { isSessionName } from '../common/validation.js';

const NAMELESS = /^rest-[\da-f]{16}$/;
/** At an owner's limit, a session that nobody named makes way once it has been idle this long. */
const NAMELESS_IDLE_MS = 3_600_000;

export interface SessionRef {
  id: string;
  name: string;
  /** That of the user who has it, which need not be the caller's. */
  workspace: string;
}

function refOf({ header }: Session): SessionRef {
  return { id: sessionIdOf(header), name: header.name, workspace: header.workspace };
}

export function findSession(call: Call, id: string): SessionRef {
  return refOf(ownedSession(call, id) ?? fail(problems.notFound('That session')));
}

/** The session of an entity, which is created on first use. With no entity, a new one. */
export function openSession(call: Call, entity: string | undefined): SessionRef {
  const { sessions, caller } = call;
  const name = nameFor(entity);
  const owned = sessions.ownedBy(caller);
  if (owned.length >= caller.options.maxOwnerSessions && !sessions.find(caller, name)) {
    const [oldest] = owned
      .filter(
        (each) =>
          NAMELESS.test(each.header.name) && each.isIdle && Date.now() - each.lastActive > NAMELESS_IDLE_MS,
      )
      .sort((a, b) => a.lastActive - b.lastActive);
    const session = oldest && sessions.registry.open(oldest);
    if (session) void sessions.remove(session);
  }
  return refOf(sessionForFiles(call, name));
}

function nameFor(entity: string | undefined): string {
  if (!entity) return `rest-${randomBytes(8).toString('hex')}`;
  return isSessionName(entity) ? entity : `entity-${digestOf(entity).slice(0, 32)}`;
}
