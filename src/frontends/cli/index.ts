/** The commands for people: reads the line, runs one, prints its output. */
import { fail, problemOf, problems } from '../../replies/errors/index.js';
import { SELF } from '../../config/installation.js';
import { OPTION_DOCS } from '../../config/option-docs.js';
import { readOptions } from '../../config/options.js';
import { thisMachine } from '../../config/platform.js';
import type { Command, CommandOutput } from './command.js';
import { doctor, envs } from './doctor.js';
import { exec, run } from './exec.js';
import { install, uninstall } from './install/index.js';
import { open } from './open.js';
import { checkUsage, commandHelp, generalHelp, parseLine } from './parser.js';
import { Prompter } from './prompt.js';
import { audit, serve, token } from './serve.js';
import { control, exportSession, history, ls } from './sessions.js';
import { logs, prune, stop } from './maintenance.js';

const COMMANDS: ReadonlyMap<string, Command> = new Map<string, Command>(
  Object.entries({
    ls,
    open,
    exec,
    run,
    history,
    interrupt: control('interrupt', "Stop a session's running cell, and keep its variables"),
    reset: control('reset', 'Give a session a new kernel, with no variables'),
    shutdown: control('shutdown', 'End a session. Its notebook stays'),
    export: exportSession,
    envs,
    serve,
    token,
    audit,
    logs,
    stop,
    prune,
    doctor,
    install,
    uninstall,
  }),
);

function helpOf(name: string, all: boolean): CommandOutput {
  const command = COMMANDS.get(name);
  return command
    ? { text: commandHelp(name, command, all), data: command }
    : {
        text: generalHelp(COMMANDS, all),
        data: { commands: Object.fromEntries(COMMANDS), options: OPTION_DOCS },
      };
}

async function dispatch(argv: string[]): Promise<CommandOutput> {
  const line = parseLine(argv, COMMANDS);
  const { name, args, flags } = line;
  if (flags.version) return { text: SELF.version, data: { version: SELF.version } };
  if (flags.help || name === 'help')
    return helpOf(name === 'help' ? (args[0] ?? '') : name, flags.all === true);
  if (!name) fail(problems.usage('A command is needed.'));
  const command =
    COMMANDS.get(name) ?? fail(problems.badOption(name, 'is not a command', name, [...COMMANDS.keys()]));
  checkUsage(line, command);

  const [machine, cwd] = [thisMachine(), process.cwd()];
  const hello = { from: SELF, kind: 'person', flags, cwd, variables: machine.variables } as const;
  return command.run({
    options: readOptions(flags, machine, cwd),
    machine,
    hello,
    args,
    flags,
    json: flags.json === true,
    prompter: new Prompter(),
  });
}

export async function runCommandLine(argv: string[]): Promise<never> {
  const json = argv.includes('--json');
  process.stdout.on('error', () => process.exit(141)); // The reader closed the pipe, as `head` does.
  const {
    text,
    data,
    exitCode = 0,
  } = await dispatch(argv).catch((thrown: unknown): CommandOutput => {
    const error = problemOf(thrown);
    if (!json) process.stderr.write(`kernelmux: ${error.message} ${error.hint}\n`);
    return { text: '', data: { ok: false, error }, exitCode: error.code === 'invalid_option' ? 2 : 1 };
  });
  const output = json ? `${JSON.stringify(data, undefined, 2)}\n` : text && `${text}\n`;
  await Promise.all([
    new Promise((done) => process.stdout.write(output, done)),
    new Promise((done) => process.stderr.write('', done)),
  ]);
  process.exit(exitCode);
}
