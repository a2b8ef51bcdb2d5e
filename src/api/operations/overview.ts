/** Every session of the supervisor, whatever its workspace: for a person's command line and page. */
import * as z from 'zod';
import { SELF } from '../../config/installation.js';
import { Session } from '../../sessions/session.js';
import type { Call } from '../call.js';
import { sessionWithId } from '../common/lookup.js';
import { describeSession, latestFirst, LISTING_WAIT_MS, type SessionInfo } from '../tools/list-sessions.js';

/** Sessions that this supervisor has open do not count against `limit`, so those with a kernel are always there. */
export const overviewQuery = z.object({ name: z.string().optional(), limit: z.int().min(0).optional() });

export interface SessionRow extends SessionInfo {
  id: string;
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

export async function overview(
  { sessions: { registry }, caller }: Call,
  { name, limit }: z.infer<typeof overviewQuery>,
): Promise<Overview> {
  await registry.settled(LISTING_WAIT_MS);
  const all = registry.all().filter(({ header }) => name === undefined || header.name === name);
  const latest = new Set(latestFirst(all).slice(0, limit));
  const rows = all
    .filter((known) => known instanceof Session || latest.has(known))
    .map(async (known) => {
      const { id, workspace } = known.header;
      return { ...(await describeSession(caller.options.home, known)), id, workspace };
    });
  return { pid: process.pid, version: SELF.version, sessions: await Promise.all(rows), total: all.length };
}

export function idOfSession({ sessions, caller }: Call, name: string): string {
  return sessions.get(caller, name).header.id;
}

export function placeOfSession(call: Call, id: string): { name: string; workspace: string } {
  const { name, workspace } = sessionWithId(call, id).header;
  return { name, workspace };
}
