import * as z from 'zod';
import { sessionLine } from '../../replies/listings.js';
import type { Session } from '../../sessions/session.js';
import { defineTool } from '../tool.js';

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
});

export type SessionInfo = z.infer<typeof sessionInfo>;

export default defineTool({
  name: 'list_sessions',
  toolset: 'core',
  title: 'List sessions',
  description: ({ maxKernels }) =>
    `Lists this workspace's sessions with their env, status and memory. Use it to find earlier work before starting anew with execute. It changes nothing, and answers while cells run. Up to ${maxKernels} kernels can be live.`,
  annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  input: {},
  output: {
    workspace: z.string().describe('The folder that these sessions belong to.'),
    sessions: z.array(sessionInfo).describe('The sessions, oldest first.'),
  },
  run: async ({ sessions: all, caller }) => {
    const { workspace } = caller.options;
    const sessions = await Promise.all(all.of(caller).map(describeSession));
    return {
      text: sessions.map(sessionLine).join('\n') || `No sessions in ${workspace}. execute creates one.`,
      data: { workspace, sessions },
    };
  },
});

function statusOf({ phase, history }: Session): SessionInfo['status'] {
  const {
    unfinished: [first],
    lastStop,
  } = history.state;
  if (phase.name === 'starting') return 'starting';
  if (!('kernel' in phase)) return lastStop === 'hibernated' ? 'hibernated' : 'stopped';
  return first === undefined ? 'idle' : history.cell(first).prompt ? 'input_required' : 'busy';
}

export async function describeSession(session: Session): Promise<SessionInfo> {
  const { header, history, kernel } = session;
  const { kernel: latest, lastNumber } = history.state;
  return {
    name: header.name,
    env: header.env.name,
    python: latest?.python ?? header.env.python,
    language: history.language,
    version: latest?.version,
    status: statusOf(session),
    uptime_s: kernel ? Math.round((Date.now() - kernel.info.startedAt) / 1000) : 0,
    exec_count: lastNumber,
    pid: kernel?.info.pid,
    memory_bytes: await kernel?.memoryBytes(),
    cwd: header.cwd,
    sandboxed: header.sandbox && true,
    notebook: session.notebook.file,
  };
}
