/** Runs a cell from the terminal, with live output. */
import path from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import { deferred } from '../../util/time.js';
import { stringOf } from '../../util/values.js';
import { size } from '../../util/format.js';
import { endLine } from '../../outputs/text.js';
import type { Live } from '../../replies/progress.js';
import type { CellResult, CellStatus } from '../../api/schemas.js';
import type { Command } from './command.js';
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

function notesOn({ error, status, files = [], warning }: CellResult): string[] {
  return [
    status === 'died' && error?.traceback,
    error?.code !== 'exception' && error?.message,
    ...files.map((file) => `[changed ${file.path} (${size(file.bytes)})]`),
    warning && `[${warning}]`,
  ].filter((note): note is string => Boolean(note));
}

export const exec: Command = {
  usage: 'SESSION [CODE]',
  help: 'Run a cell, from standard input if no code is given. Ctrl-C interrupts it',
  flags: {
    env: { value: 'ENV', help: 'The env of a new session' },
    cwd: { value: 'DIR', help: 'The folder of a new session' },
    'timeout-s': { value: 'N', help: 'Interrupt the cell after this many seconds' },
  },
  run: async (context) => {
    const { flags, json } = context;
    const [session = '', given = '-'] = context.args;
    const client = await connectTo(context, session, true);
    const code = given === '-' ? await readAll(process.stdin) : given;

    const number = deferred<number>();
    const runLive = (tool: string, args: object): Promise<CellResult> =>
      client.tool<CellResult>(tool, args, (live) => {
        number.resolve(live.cell);
        if (!json) show(live);
      });
    const interrupt = async (): Promise<void> =>
      void (await client.tool('interrupt', { session, cell: await number.promise }));
    process.once('SIGINT', () => {
      interrupt().catch(() => undefined);
      process.once('SIGINT', () => process.exit(130));
    });

    const local = (value: unknown): string | undefined =>
      value === undefined ? undefined : path.resolve(stringOf(value));
    const env = /^\.|^[^~].*[/\\]/.test(stringOf(flags.env)) ? local(flags.env) : flags.env;
    let result = await runLive('execute', {
      session,
      code,
      env,
      cwd: local(flags.cwd),
      timeout_s: flags['timeout-s'],
    });
    const { cell } = result;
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
        cell,
        input: answer === undefined ? undefined : `${answer}\n`,
      });
    }
    if (json) result = await client.tool<CellResult>('wait', { session, cell });
    else for (const note of notesOn(result)) process.stderr.write(`${note}\n`);
    return { text: '', data: result, exitCode: EXIT_CODES[result.status] ?? 1 };
  },
};
