/** Runs a cell or a notebook from the terminal, with live output. */
import path from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import { deferred } from '../../util/time.js';
import { stringOf } from '../../util/values.js';
import { size } from '../../util/format.js';
import { endLine } from '../../outputs/text.js';
import { notebookRunLines } from '../../replies/text.js';
import type { Live } from '../../replies/progress.js';
import type { CellResult, CellStatus, ControlResult } from '../../api/schemas.js';
import type { Client } from './client.js';
import type { Command, CommandOutput, Context } from './command.js';
import { connectTo } from './sessions.js';

/** The codes that shells and the `timeout` command use. */
const EXIT_CODES: Partial<Record<CellStatus, number>> = { ok: 0, timeout: 124, interrupted: 130 };

function show({ events, folder }: Live): void {
  for (const event of events) {
    if (event.kind === 'stream') process[event.name].write(event.text);
    else if (event.kind === 'error') process.stderr.write(endLine(event.traceback));
    else if (event.kind !== 'clear') {
      const { text, file = event.display.clipped?.file } = event.display;
      process.stdout.write(endLine(file ? `${text} [saved: ${path.join(folder, file)}]` : text));
    }
  }
}

function notesOn(result: CellResult): string[] {
  const { error, status, files = [], warning, source } = result;
  return [
    status === 'died' && error?.traceback,
    error?.code !== 'exception' && error?.message,
    ...files.map((file) => `[changed ${file.path} (${size(file.bytes)})]`),
    source && status !== 'ok' && `[at code cell ${source.code_cell}]`,
    ...notebookRunLines(result),
    warning && `[${warning}]`,
  ].filter((note): note is string => Boolean(note));
}

function local(value: unknown): string | undefined {
  return value === undefined ? undefined : path.resolve(stringOf(value));
}

function envOf({ env }: Context['flags']): unknown {
  return /^\.|^[^~].*[/\\]/.test(stringOf(env)) ? local(env) : env;
}

/** Calls a tool that runs cells, and follows them to their end. */
async function follow(
  context: Context,
  client: Client,
  tool: string,
  args: { session: string } & Record<string, unknown>,
): Promise<CommandOutput> {
  const { json } = context;
  const { session } = args;
  const begun = deferred();
  let current = 0;
  const runLive = (name: string, given: object): Promise<CellResult> =>
    client.tool<CellResult>(name, given, (live) => {
      current = live.cell;
      begun.resolve();
      if (!json) show(live);
    });
  const interrupt = async (): Promise<void> => {
    await begun.promise;
    // A notebook may be past the last cell that printed.
    for (let cell = current, isOver = false; !isOver; cell += 1) {
      const { cell: running, dropped = [] } = await client.tool<ControlResult>('interrupt', {
        session,
        cell,
      });
      isOver = tool === 'execute' || running !== undefined || dropped.length > 0;
    }
  };
  process.once('SIGINT', () => {
    interrupt().catch(() => undefined);
    process.once('SIGINT', () => process.exit(130));
  });

  let result = await runLive(tool, args);
  while (result.status === 'input_required' || result.status === 'running') {
    if (result.status === 'running')
      process.stderr.write(
        `[The cell ignores the interrupt. Ctrl-C leaves it running; kernelmux reset ends it.]\n`,
      );
    // Ctrl-D is how a kernel is told that input has ended.
    const answer =
      result.prompt === undefined
        ? undefined
        : ((await context.prompter.ask(result.prompt, result.secret)) ?? '\x04');
    result = await runLive('wait', {
      session,
      cell: result.cell,
      input: answer === undefined ? undefined : `${answer}\n`,
    });
  }
  if (json && tool === 'execute')
    result = await client.tool<CellResult>('wait', { session, cell: result.cell });
  if (!json) for (const note of notesOn(result)) process.stderr.write(`${note}\n`);
  const hasFailed = result.errors?.some(({ expected }) => !expected) || (args.save_outputs && !result.saved);
  return {
    text: '',
    data: result,
    exitCode: (EXIT_CODES[result.expected ? 'ok' : result.status] ?? 1) || Number(Boolean(hasFailed)),
  };
}

const ENV = { value: 'ENV', help: 'The env of a new session' };

export const exec: Command = {
  usage: 'SESSION [CODE]',
  help: 'Run a cell, from standard input if no code is given. Ctrl-C interrupts it',
  flags: {
    env: ENV,
    cwd: { value: 'DIR', help: 'The folder of a new session' },
    note: { value: 'TEXT', help: 'Markdown to stand above the cell' },
    'timeout-s': { value: 'N', help: 'Interrupt the cell after this many seconds' },
  },
  run: async (context) => {
    const { flags } = context;
    const [session = '', given = '-'] = context.args;
    const client = await connectTo(context, session, true);
    return follow(context, client, 'execute', {
      session,
      code: given === '-' ? await readAll(process.stdin) : given,
      note: flags.note,
      env: envOf(flags),
      cwd: local(flags.cwd),
      timeout_s: flags['timeout-s'],
    });
  },
};

export const run: Command = {
  usage: 'SESSION FILE',
  help: 'Run a notebook or a "# %%" script in a session. Ctrl-C interrupts it',
  flags: {
    env: ENV,
    cells: { value: 'LIST', help: 'Which code cells, such as 1-3,7' },
    'on-error': { value: 'WHAT', help: 'stop (the default) or continue' },
    'save-outputs': { help: 'Store the outputs in the file' },
  },
  run: async (context) => {
    const { flags } = context;
    const [session = '', file] = context.args;
    return follow(context, await connectTo(context, session, true), 'run_notebook', {
      session,
      path: local(file),
      cells: flags.cells,
      on_error: flags['on-error'],
      save_outputs: flags['save-outputs'],
      env: envOf(flags),
    });
  },
};
