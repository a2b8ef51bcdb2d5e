/** Every session of the supervisor, whatever its workspace: for a person's command line and page. */
import * as z from 'zod';
import { SELF } from '../../config/installation.js';
import { Session } from '../../sessions/session.js';
import type { Call } from '../call.js';
import { describeSession, findSessions, latestFirst, type SessionInfo } from '../common/listing.js';
import { sessionWithId } from '../common/lookup.js';

/** Sessions that this supervisor has open do not count against `limit`, so those with a kernel are always there. */
export const overviewQuery = z.object({
  name: z.string().optional(),
  search: z.string().max(500).optional(),
  ended: z.boolean().optional(),
  limit: z.int().min(0).optional(),
});

export type OverviewQuery = z.infer<typeof overviewQuery>;

export interface SessionRow extends SessionInfo {
  workspace: string;
}

export interface Overview {
  pid: number;
  version: string;
  /** The oldest first. */
  sessions: SessionRow[];
  /** How many there are without the limit. */
  total: number;
}

export async function overview(call: Call, { limit, ...query }: OverviewQuery): Promise<Overview> {
  const all = await findSessions(call, { ...query, shown: limit });
  const latest = new Set(latestFirst(all).slice(0, limit));
  const rows = all
    .filter((listed) => listed.session instanceof Session || latest.has(listed))
    .map(async (listed) => ({
      ...(await describeSession(call.caller.options.home, listed)),
      workspace: listed.session.header.workspace,
    }));
  return { pid: process.pid, version: SELF.version, sessions: await Promise.all(rows), total: all.length };
}

/** The workspace of the session with this id, live or ended. */
export function workspaceOfId({ sessions }: Call, id: string): string | undefined {
  return (
    sessions.registry.all().find(({ header }) => header.id === id)?.header ?? sessions.ended.headerOf(id)
  )?.workspace;
}

export function idOfSession({ sessions, caller }: Call, name: string): string {
  return sessions.get(caller, name).header.id;
}

export function placeOfSession(call: Call, id: string): { name: string; workspace: string } {
  const { name, workspace } = sessionWithId(call, id).header;
  return { name, workspace };
}
