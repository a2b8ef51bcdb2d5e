import * as z from 'zod';
import { count, duration, size } from '../../util/format.js';
import { describe } from '../../sessions/control.js';
import type { SessionInfo } from '../../sessions/results.js';
import { defineTool } from '../tool.js';

function line(session: SessionInfo): string {
  const {
    name,
    status,
    env,
    python,
    language,
    version,
    exec_count: cells,
    pid,
    memory_bytes: memory,
  } = session;
  const facts = [
    status,
    count(cells, 'cell'),
    `env ${env}${language ? ` (${[python ?? language, version].filter(Boolean).join(', ')})` : ''}`,
    `${session.sandboxed ? 'sandboxed ' : ''}in ${session.cwd}`,
    pid && `pid ${pid}, up ${duration(session.uptime_s * 1000)}`,
    memory && size(memory),
    `notebook ${session.notebook}`,
  ];
  return `${name}: ${facts.filter(Boolean).join(', ')}`;
}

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
    sessions: z
      .array(
        z.object({
          name: z.string().describe("The session's name."),
          env: z.string().describe('Its env.'),
          python: z.string().optional().describe("The interpreter's path."),
          language: z.string().optional().describe("The kernel's language."),
          version: z.string().optional().describe("The language's version."),
          status: z
            .enum(['starting', 'idle', 'busy', 'input_required', 'hibernated', 'stopped'])
            .describe(
              'hibernated and stopped mean no kernel; the next cell starts one, with the saved variables.',
            ),
          uptime_s: z.number().describe("The kernel's age; 0 with no kernel."),
          exec_count: z.int().describe('Cells sent so far.'),
          pid: z.int().optional().describe("The kernel's process id."),
          memory_bytes: z.int().optional().describe("The kernel's resident memory."),
          notebook: z.string().describe('Its .ipynb, which is kept current.'),
          sandboxed: z.boolean().optional().describe('True if the sandbox confines it.'),
          cwd: z.string().describe('The folder that its kernels start in.'),
        }),
      )
      .describe('The sessions, oldest first.'),
  },
  run: async (_, { registry, caller }) => {
    const { workspace } = caller.options;
    const sessions = await Promise.all(registry.of(caller).map(describe));
    return {
      text: sessions.map(line).join('\n') || `No sessions in ${workspace}. execute creates one.`,
      data: { workspace, sessions },
    };
  },
});
