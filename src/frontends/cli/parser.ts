/** Parses the command line with commander, and formats the help. */
import { Command as Program, CommanderError, Option, type Argument } from 'commander';
import { OPTION_DOCS } from '../../config/option-docs.js';
import { FLAGS } from '../../config/options.js';
import { fail, problems } from '../../replies/errors/index.js';
import type { Command, Flags } from './command.js';

const GENERAL: Flags = {
  json: { help: 'Print JSON' },
  help: { short: 'h', help: 'Print this, or the help of a command' },
  all: { help: 'With --help, list every option' },
  version: { help: 'Print the version' },
};
const HELP_WIDTH = 100;

export interface ParsedLine {
  name: string;
  args: string[];
  /** By their names as typed, such as `envs-dir` and `no-fork`. */
  flags: Record<string, string | true>;
}

function optionsOf(flags: Flags): Option[] {
  return Object.entries(flags).map(([name, { short, value, help }]) => {
    const option = new Option(`${short ? `-${short}, ` : ''}--${name}${value ? ` <${value}>` : ''}`, help);
    // To commander, --no-sandbox would undo --sandbox. Here each is a switch of its own.
    option.negate = false;
    return option;
  });
}

function serverOptions(all = true): Flags {
  return Object.fromEntries(
    OPTION_DOCS.filter(({ common }) => all || common).map(({ flag, value, help, initial }) => [
      flag.slice(2),
      { value, help: `${help} (default: ${initial})` },
    ]),
  );
}

function argumentTerm(argument: Argument): string {
  const name = argument.name().includes('|') ? 'CLIENT' : argument.name();
  return argument.required ? name : `[${name}]`;
}

function programWith(name: string, flags: Flags): Program {
  const program = new Program(name)
    .helpOption(false)
    .helpCommand(false)
    .exitOverride()
    .configureOutput({ outputError: () => undefined })
    .configureHelp({
      helpWidth: HELP_WIDTH,
      optionTerm: ({ flags: term }) => term.replace(/[<>]/g, ''),
      subcommandTerm: (each) => [each.name(), ...each.registeredArguments.map(argumentTerm)].join(' '),
    });
  for (const option of optionsOf(flags)) program.addOption(option);
  return program;
}

function subcommand(name: string, { usage, help, flags }: Command): Program {
  const program = programWith(name, { ...flags, ...GENERAL })
    .usage(usage || '[OPTIONS]')
    .description(help);
  for (const word of usage.split(' ').filter(Boolean))
    program.argument(word.startsWith('[') ? word : `<${word}>`);
  return program;
}

/** Any flag may stand anywhere on the line, before its command too. */
export function parseLine(argv: string[], commands: ReadonlyMap<string, Command>): ParsedLine {
  const known: Flags = { ...serverOptions(), ...GENERAL };
  for (const command of commands.values()) Object.assign(known, command.flags);
  const program = programWith('kernelmux', known);
  const flags: ParsedLine['flags'] = {};
  const needsValue = (flag: string): never => fail(problems.badOption(flag, 'needs a value'));
  for (const name of Object.keys(known)) {
    program.on(`option:${name}`, (value?: string) => {
      // commander would take the next flag for the value.
      if (value && /^-./.test(value) && !argv.includes(`--${name}=${value}`)) needsValue(`--${name}`);
      flags[name] = value ?? true;
    });
  }
  try {
    const { operands, unknown } = program.parseOptions(argv);
    const [stray] = unknown;
    const names = Object.keys(known).map((name) => `--${name}`);
    if (stray !== undefined) refuseUnknown(stray.replace(/=.*/s, ''), names);
    const [name = '', ...args] = operands;
    return { name, args, flags };
  } catch (error) {
    if (error instanceof CommanderError && error.code === 'commander.optionMissingArgument')
      needsValue(argv.at(-1) ?? '');
    throw error;
  }
}

function refuseUnknown(flag: string, known: string[]): never {
  if (known.includes(flag)) fail(problems.badOption(flag, 'takes no value'));
  if (flag.startsWith('--')) fail(problems.badOption(flag, 'is not an option', flag, known));
  fail(problems.usage(`${flag} is not an option. Put -- before an argument that starts with a dash.`));
}

/** Fails unless the command takes these arguments and flags. */
export function checkUsage({ name, args, flags }: ParsedLine, command: Command): void {
  try {
    subcommand(name, command).parse(['--', ...args], { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    fail(problems.usage(`Usage: kernelmux ${name} ${command.usage}`));
  }
  const stray = Object.keys(flags).find((flag) => !(flag in { ...FLAGS, json: true, ...command.flags }));
  if (stray) fail(problems.badOption(`--${stray}`, `is not an option of ${name}`));
}

/** commander's own layout would put the options before the commands. */
function helpText(program: Program, ...closing: string[]): string {
  const help = program.createHelp();
  const width = help.padWidth(program, help);
  const row = (term: string, meaning: string): string =>
    help.formatItem(term, width, meaning.replaceAll('`', ''), help);
  const commands = program.commands.map((each) => row(help.subcommandTerm(each), each.description()));
  const options = program.options.map((each) => row(help.optionTerm(each), each.description));
  return [
    `Usage: ${help.commandUsage(program)}`,
    `${program.description().replaceAll('`', '')}.`,
    ...(commands.length > 0 ? [['Commands:', ...commands].join('\n')] : []),
    ['Options:', ...options].join('\n'),
    ...closing,
  ].join('\n\n');
}

export function commandHelp(name: string, command: Command, all: boolean): string {
  const program = subcommand(name, command).name(`kernelmux ${name}`);
  for (const option of all ? optionsOf(serverOptions()) : []) program.addOption(option);
  return helpText(program);
}

export function generalHelp(commands: ReadonlyMap<string, Command>, all: boolean): string {
  const program = programWith('kernelmux', { ...GENERAL, ...serverOptions(all) })
    .usage('[COMMAND] [OPTIONS]')
    .description('tmux for Jupyter kernels. With no command, it serves MCP on stdio');
  for (const [name, command] of commands) program.addCommand(subcommand(name, command));
  return helpText(
    program,
    'From --home on, each is also a variable (KERNELMUX_ENVS_DIR) and a key of config.json in the home.',
    ...(all ? [] : ['kernelmux --help --all lists the limits and the rest of the options.']),
  );
}
