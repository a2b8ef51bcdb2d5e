/** Every session of the supervisor, whatever its workspace: for a person's command line and page. */
import { SELF } from '../../config/installation.js';
import type { Call } from '../call.js';
import { sessionWithId } from '../common/lookup.js';
import { describeSession, type SessionInfo } from '../tools/list-sessions.js';

export interface SessionRow extends SessionInfo {
  id: string;
  workspace: string;
}

export interface Overview {
  pid: number;
  version: string;
  sessions: SessionRow[];
}

export async function overview({ sessions }: Call): Promise<Overview> {
  const rows = sessions.all().map(async (session) => {
    const { id, workspace } = session.header;
    return { ...(await describeSession(session)), id, workspace };
  });
  return { pid: process.pid, version: SELF.version, sessions: await Promise.all(rows) };
}

export function idOfSession({ sessions, caller }: Call, name: string): string {
  return sessions.get(caller, name).header.id;
}

export function placeOfSession(call: Call, id: string): { name: string; workspace: string } {
  const { name, workspace } = sessionWithId(call, id).header;
  return { name, workspace };
}
