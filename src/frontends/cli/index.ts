/** The commands for people: reads the line, runs one, prints its report. */
import { parseArgs } from 'node:util';
import { fail, messageOf, problemOf, problems } from '../../replies/errors/index.js';
import { SELF } from '../../config/installation.js';
import { FLAGS, readOptions } from '../../config/options.js';
import { thisMachine } from '../../config/platform.js';
import { flagOf, NUMBERS, SWITCHES, TEXTS } from '../../config/settings.js';
import { table, type Command, type Report } from './command.js';
import { doctor, envs } from './doctor.js';
import { exec } from './exec.js';
import { install, uninstall } from './install/index.js';
import { open } from './open.js';
import { audit, serve, token } from './serve.js';
import { control, exportSession, ls } from './sessions.js';
import { logs, prune, stop } from './upkeep.js';

const COMMANDS = new Map<string, Command>(
  Object.entries({
    ls,
    open,
    exec,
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

const GENERAL: NonNullable<Command['flags']> = {
  json: { help: 'Print JSON' },
  help: { help: 'Print this, or the help of a command' },
  version: { help: 'Print the version' },
};

function flagRows(flags: NonNullable<Command['flags']>): string[][] {
  return Object.entries(flags).map(([name, { value = '', help }]) => [`  --${flagOf(name)} ${value}`, help]);
}

const OPTIONS = [
  ...Object.entries(TEXTS).map(([key, { value, help, shown }]) => ({ key, value, help, initial: shown })),
  ...Object.entries(SWITCHES).map(([key, { help }]) => ({ key, value: '', help, initial: 'off' })),
  ...Object.entries(NUMBERS).map(([key, { help, initial }]) => ({
    key,
    value: 'N',
    help,
    initial: String(initial),
  })),
].map(({ key, ...rest }) => ({ flag: `--${flagOf(key)}`, ...rest }));

function helpOf(name: string, command: Command | undefined): Report {
  if (command) {
    const flags = table(flagRows({ ...command.flags, ...GENERAL }));
    return {
      text: `Usage: kernelmux ${name} ${command.usage}\n\n${command.help}.\n\n${flags}`,
      data: command,
    };
  }
  const commands = [...COMMANDS].map(([each, { usage, help }]) => [
    `  ${each} ${usage.includes('|') ? 'CLIENT' : usage}`,
    help,
  ]);
  const options = OPTIONS.map(({ flag, value, help, initial }) => [
    `  ${flag} ${value}`,
    `${help} (default: ${initial})`,
  ]);
  const parts = [
    'Usage: kernelmux [COMMAND] [OPTIONS]\n\ntmux for Jupyter kernels. With no command, it serves MCP on stdio.',
    `Commands:\n${table(commands)}`,
    `Options:\n${table([...flagRows(GENERAL), ...options])}`,
    'From --home on, each is also a variable (KERNELMUX_ENVS_DIR) and a key of config.json in the home.',
  ];
  return {
    text: parts.join('\n\n').replaceAll('`', ''),
    data: { commands: Object.fromEntries(COMMANDS), options: OPTIONS },
  };
}

function parse(argv: string[]): { flags: Record<string, unknown>; positionals: string[] } {
  const own = [GENERAL, ...[...COMMANDS.values()].map((command) => command.flags ?? {})].flatMap((flags) =>
    Object.entries(flags),
  );
  const types = Object.fromEntries(
    own.map(([name, { value }]) => [name, { type: value ? 'string' : 'boolean' } as const]),
  );
  try {
    const options = { ...FLAGS, ...types, help: { type: 'boolean', short: 'h' } } as const;
    const { values, positionals } = parseArgs({ args: argv, options, allowPositionals: true });
    return { flags: { ...values }, positionals };
  } catch (error) {
    const unknown = /^Unknown option '(--[^']+)'/.exec(messageOf(error))?.[1];
    const known = Object.keys({ ...FLAGS, ...types }).map((name) => `--${name}`);
    fail(
      unknown
        ? problems.badOption(unknown, 'is not an option', unknown, known)
        : problems.usage(messageOf(error)),
    );
  }
}

async function dispatch(argv: string[]): Promise<Report> {
  const {
    flags,
    positionals: [name = '', ...args],
  } = parse(argv);
  const command = COMMANDS.get(name);
  if (flags.version) return { text: SELF.version, data: { version: SELF.version } };
  if (flags.help || name === 'help') return helpOf(name, command);
  if (!command)
    fail(
      name
        ? problems.badOption(name, 'is not a command', name, [...COMMANDS.keys()])
        : problems.usage('A command is needed.'),
    );

  const wanted = command.usage.split(' ').filter(Boolean);
  if (args.length > wanted.length || args.length < wanted.filter((word) => !word.startsWith('[')).length) {
    fail(problems.usage(`Usage: kernelmux ${name} ${command.usage}`));
  }
  const stray = Object.keys(flags).find((flag) => !(flag in { ...FLAGS, ...GENERAL, ...command.flags }));
  if (stray) fail(problems.badOption(`--${stray}`, `is not an option of ${name}`));
  const [machine, cwd] = [thisMachine(), process.cwd()];
  const hello = { from: SELF, kind: 'person', flags, cwd, variables: machine.variables } as const;
  return command.run({
    options: readOptions(flags, machine, cwd),
    machine,
    hello,
    args,
    flags,
    json: flags.json === true,
  });
}

export async function runCommandLine(argv: string[]): Promise<never> {
  const json = argv.includes('--json');
  process.stdout.on('error', () => process.exit(141)); // The reader has gone, as `head` does.
  const {
    text,
    data,
    exitCode = 0,
  } = await dispatch(argv).catch((thrown: unknown): Report => {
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
