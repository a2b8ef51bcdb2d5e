/** Registers the server with an MCP client, or removes it. */
import fs from 'node:fs';
import path from 'node:path';
import { fail, messageOf, problems } from '../../../replies/errors/index.js';
import { discard, isFile, namesIn, realPath, statOf } from '../../../util/files.js';
import { SELF } from '../../../config/installation.js';
import { FLAGS } from '../../../config/options.js';
import { variable } from '../../../config/platform.js';
import { recordOf } from '../../../util/values.js';
import type { Command, Context, CommandOutput } from '../command.js';
import { clientConfigs, type ClientConfig } from './clients.js';
import { edit, formatOf, SERVER_NAME } from './formats.js';

const USAGE = 'claude-desktop|claude-code|cursor|vscode|codex';

/** A link such as Homebrew's outlasts an upgrade of Node, where the versioned path would not. */
function stableNode({ machine }: Context): string {
  const links = (variable(machine, 'PATH') ?? '')
    .split(path.delimiter)
    .map((folder) => path.join(folder, path.basename(SELF.node)));
  return (
    links.find(
      (link) => path.isAbsolute(link) && !link.includes('multishell') && realPath(link) === SELF.node,
    ) ?? SELF.node
  );
}

/** The options given to `install` become the server's, with their paths made absolute. */
function serverArgs({ flags, options }: Context, client: ClientConfig): string[] {
  const absolute: Record<string, unknown> = {
    home: options.home,
    workspace: options.workspace,
    'envs-dir': options.envsDir,
    'search-dirs': options.searchDirs?.join(path.delimiter),
    'default-env': options.defaultEnv?.startsWith('.')
      ? path.resolve(options.defaultEnv)
      : options.defaultEnv,
  };
  const given = Object.entries(flags)
    .filter(([name]) => name in FLAGS)
    .map(([name, value]) => [name, absolute[name] ?? value] as const);
  const all = Object.entries({ ...client.flags, ...Object.fromEntries(given) });
  return [
    SELF.main,
    ...all.flatMap(([name, value]) => (typeof value === 'string' ? [`--${name}`, value] : [`--${name}`])),
  ];
}

function register(context: Context, wanted: boolean): CommandOutput {
  const [name = ''] = context.args;
  const configs = clientConfigs(context.machine, namesIn);
  const client = configs.get(name) ?? fail(problems.unknownClient(name, [...configs.keys()]));
  const file = realPath(client.file); // A link into a dotfiles repository stays a link.
  const format = formatOf(client.file);
  const exists = isFile(file);
  let before: string;
  let after: string;
  try {
    before = exists
      ? new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(fs.readFileSync(file))
      : '';
    const mark = before.startsWith('\uFEFF') ? '\uFEFF' : '';
    const text = before.slice(mark.length);
    const old = recordOf(format.parse(text)[client.key])[SERVER_NAME];
    const entry = wanted
      ? {
          ...recordOf(old),
          ...client.fields,
          command: stableNode(context),
          args: serverArgs(context, client),
        }
      : undefined;
    after =
      JSON.stringify(old) === JSON.stringify(entry) ? before : mark + edit(format, text, client.key, entry);
  } catch (error) {
    fail(problems.badClientConfig(file, messageOf(error)));
  }
  if (after === before)
    return { text: `Nothing to change in ${file}`, data: { ok: true, file, changed: false } };

  const backup = exists ? `${file}.${new Date().toISOString().replace(/\D/g, '')}.bak` : undefined;
  if (backup) fs.copyFileSync(file, backup, fs.constants.COPYFILE_EXCL);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const draft = `${file}.${process.pid}.tmp`;
  try {
    fs.writeFileSync(draft, after, { mode: statOf(file)?.mode ?? 0o600 });
    fs.renameSync(draft, file);
  } finally {
    discard(draft);
  }
  const lines = [
    `${wanted ? 'Added kernelmux to' : 'Removed kernelmux from'} ${file}`,
    wanted && `Its options are now: ${serverArgs(context, client).slice(1).join(' ') || 'none'}`,
    backup && `The old file is ${backup}`,
    `Restart ${name} for this to take effect.`,
  ];
  return { text: lines.filter(Boolean).join('\n'), data: { ok: true, file, changed: true, backup } };
}

export const install: Command = {
  usage: USAGE,
  help: 'Register the server with a client. Options given here become its options',
  run: (context) => register(context, true),
};

export const uninstall: Command = {
  usage: USAGE,
  help: 'Remove the server from a client',
  run: (context) => register(context, false),
};
