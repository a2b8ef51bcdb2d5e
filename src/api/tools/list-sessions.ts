import * as z from 'zod';
import { MAX_LISTED_SESSIONS } from '../../config/settings.js';
import { describeSetAside } from '../../replies/errors/sessions.js';
import { namelessInWords, sessionsText } from '../../replies/listings.js';
import { awakeInWords } from '../../replies/missing.js';
import type { Known } from '../../sessions/registry.js';
import { StoredSession, summaryOfKnown } from '../../sessions/stored.js';
import { notebookFile } from '../../store/layout.js';
import { fitting } from '../common/lists.js';
import { defineTool } from '../tool.js';

/** How long a list waits for sessions whose kernels are still being adopted. */
export const LISTING_WAIT_MS = 2000;

const sessionInfo = z.object({
  name: z.string().describe("The session's name."),
  env: z.string().describe('Its env.'),
  python: z.string().optional().describe("The interpreter's path."),
  language: z.string().optional().describe("The kernel's language."),
  version: z.string().optional().describe("The language's version."),
  status: z
    .enum(['starting', 'idle', 'busy', 'input_required', 'hibernated', 'stopped'])
    .describe('hibernated and stopped mean no kernel; the next cell starts one, with the saved variables.'),
  uptime_s: z.number().describe("The kernel's age; 0 with no kernel."),
  exec_count: z.int().describe('Cells sent so far.'),
  pid: z.int().optional().describe("The kernel's process id."),
  memory_bytes: z.int().optional().describe("The kernel's resident memory."),
  notebook: z.string().describe('Its .ipynb, which is kept current.'),
  sandboxed: z.boolean().optional().describe('True if the sandbox confines it.'),
  cwd: z.string().describe('The folder that its kernels start in.'),
  awake_because: z.string().optional().describe('Why it does not hibernate when it is idle.'),
  set_aside: z
    .string()
    .optional()
    .describe('Why it could not be recovered. The other fields then say only what was last known.'),
});

export type SessionInfo = z.infer<typeof sessionInfo>;

export default defineTool({
  name: 'list_sessions',
  toolset: 'core',
  title: 'List sessions',
  description: ({ maxKernels }) =>
    `Lists this workspace's sessions, latest first, with env, status and memory. Use it to find earlier work before starting anew with execute. It answers while cells run. Up to ${maxKernels} kernels can be live.`,
  annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  input: {
    limit: z.int().min(1).optional().describe('Most to list.'),
    offset: z.int().min(0).optional().describe('How many to skip.'),
  },
  output: {
    workspace: z.string().describe('The folder that these sessions belong to.'),
    sessions: z
      .array(sessionInfo)
      .describe(
        `The sessions, oldest first: the ${MAX_LISTED_SESSIONS} most recently used, or those that limit and offset choose.`,
      ),
    total: z.int().describe('How many the workspace has.'),
    next_offset: z.int().optional().describe('Set if more follow this list: the offset for them.'),
    warning: z.string().optional().describe('Sessions that cannot be listed.'),
  },
  run: async ({ sessions: manager, caller }, { limit = MAX_LISTED_SESSIONS, offset = 0 }) => {
    const { workspace, home, maxOutputChars, maxReplyBytes, sandbox } = caller.options;
    await manager.registry.settled(LISTING_WAIT_MS);
    const all = manager.of(caller);
    const chosen = latestFirst(all).slice(offset, offset + Math.min(limit, MAX_LISTED_SESSIONS));
    const described = await Promise.all(chosen.map((known) => describeSession(home, known)));
    // The text has the other half of a reply.
    const page = fitting(described, maxReplyBytes / 2);
    const infoOf = new Map(page.map((info, index) => [chosen[index], info]));
    const end = offset + page.length;
    // They may be of any workspace, so a confined client is not told of them.
    const warning = (caller.owner ?? sandbox) ? undefined : namelessInWords(home, manager.registry.nameless);
    const facts = { workspace, total: all.length, warning };
    return {
      text: sessionsText({ ...facts, offset, page }, Math.min(maxOutputChars, maxReplyBytes / 3)),
      data: {
        ...facts,
        sessions: all.flatMap((known) => infoOf.get(known) ?? []),
        next_offset: end < all.length ? end : undefined,
      },
    };
  },
});

export function latestFirst(sessions: Known[]): Known[] {
  return sessions.toReversed().sort((a, b) => b.lastActive - a.lastActive);
}

function statusOf(known: Known): SessionInfo['status'] {
  if (known instanceof StoredSession) {
    if (known.stamp === undefined && !known.setAside) return 'starting';
    return known.summary?.hibernated ? 'hibernated' : 'stopped';
  }
  const { phase, history } = known;
  const {
    unfinished: [first],
    lastStop,
  } = history.state;
  if (phase.name === 'starting') return 'starting';
  if (!('kernel' in phase)) return lastStop === 'hibernated' ? 'hibernated' : 'stopped';
  return first === undefined ? 'idle' : history.cell(first).prompt ? 'input_required' : 'busy';
}

/** It opens no session. */
export async function describeSession(home: string, known: Known): Promise<SessionInfo> {
  const { header } = known;
  const summary = summaryOfKnown(home, known);
  const [kernel, setAside] = known instanceof StoredSession ? [undefined, known.setAside] : [known.kernel];
  const awake = known instanceof StoredSession ? undefined : known.awake;
  return {
    name: header.name,
    env: header.env.name,
    python: summary?.python ?? header.env.python,
    language: summary?.language,
    version: summary?.version,
    status: statusOf(known),
    uptime_s: kernel ? Math.round((Date.now() - kernel.info.startedAt) / 1000) : 0,
    exec_count: summary?.cells ?? 0,
    pid: kernel?.info.pid,
    memory_bytes: await kernel?.memoryBytes(),
    cwd: header.cwd,
    sandboxed: header.sandbox && true,
    notebook: summary?.notebook ?? notebookFile(home, header, 1),
    awake_because: awake && awakeInWords(awake),
    set_aside: setAside && describeSetAside(setAside),
  };
}
