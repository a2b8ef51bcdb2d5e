/** The commands that list sessions and act on one, in any workspace. */
import path from 'node:path';
import { fail, problems } from '../../replies/errors/index.js';
import { variable } from '../../config/platform.js';
import { envVarOf, MAX_LISTED_SESSIONS } from '../../config/settings.js';
import { count, size } from '../../util/format.js';
import type { ToolResult } from '../../api/tools/index.js';
import { sessionName } from '../../api/common/validation.js';
import type { ControlResult } from '../../api/schemas.js';
import type { Overview } from '../../api/operations/overview.js';
import { Client } from './client.js';
import { table, type Command, type Context } from './command.js';

async function overview(context: Context, query: { name?: string; limit?: number }): Promise<Overview> {
  const client = await Client.open(context);
  return client.request<Overview>('kernelmux/overview', query).finally(() => client.close());
}

/** A connection to the workspace that has the session. A new one would be made in this workspace. */
export async function connectTo(context: Context, given: string, mayCreate = false): Promise<Client> {
  if (context.flags.workspace ?? variable(context.machine, envVarOf('workspace')))
    return Client.open(context);
  const name = sessionName(given);
  const { sessions } = await overview(context, { name });
  const places = sessions.map((session) => session.workspace);
  if (places.length === 0 && !mayCreate)
    fail(
      problems.unknownSession(
        name,
        (await overview(context, { limit: MAX_LISTED_SESSIONS })).sessions.map((session) => session.name),
        'any workspace',
      ),
    );
  if (places.length < 2) return Client.open(context, places[0]);

  const choices = places.map((place, index) => `  ${index + 1}. ${place}\n`).join('');
  const answer = process.stdin.isTTY
    ? await context.prompter.ask(`"${name}" is in several workspaces:\n${choices}Which one? `)
    : undefined;
  return Client.open(context, places[Number(answer) - 1] ?? fail(problems.ambiguousSession(name, places)));
}

export const ls: Command = {
  usage: '',
  help: 'List the sessions of every workspace',
  flags: {
    all: { help: `Not only the ${MAX_LISTED_SESSIONS} most recently used. \`--json\` always has all` },
  },
  run: async (context) => {
    const limit = context.json || context.flags.all ? undefined : MAX_LISTED_SESSIONS;
    const { sessions, total } = await overview(context, { limit });
    const rows = sessions.map((session) => [
      session.name,
      session.set_aside === undefined ? session.status : 'set aside',
      session.env,
      String(session.exec_count),
      session.memory_bytes ? size(session.memory_bytes) : '-',
      session.workspace,
    ]);
    const more =
      total > rows.length ? `\n${count(total - rows.length, 'older session')} left out; add --all.` : '';
    return {
      text: rows.length
        ? table([['SESSION', 'STATUS', 'ENV', 'CELLS', 'MEMORY', 'WORKSPACE'], ...rows]) + more
        : 'No sessions.',
      data: { sessions },
    };
  },
};

export function control(tool: string, help: string): Command {
  return {
    usage: 'SESSION',
    help,
    run: async (context) => {
      const [session = ''] = context.args;
      const result = await (await connectTo(context, session)).tool<ControlResult>(tool, { session });
      return {
        text: [result.message, result.warning].filter(Boolean).join(' '),
        data: result,
        exitCode: result.status === 'running' ? 1 : 0,
      };
    },
  };
}

export const exportSession: Command = {
  usage: 'SESSION [FILE]',
  help: 'Write a session as .ipynb or .py (default: SESSION.ipynb)',
  run: async (context) => {
    const [session = '', file = `${sessionName(session)}.ipynb`] = context.args;
    const saved = await (
      await connectTo(context, session)
    ).tool<ToolResult<'save_notebook'>>('save_notebook', { session, path: path.resolve(file) });
    return {
      text: [`Saved ${count(saved.cells, 'cell')} to ${saved.path}`, saved.warning]
        .filter(Boolean)
        .join('\n'),
      data: saved,
    };
  },
};
