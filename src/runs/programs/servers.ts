/** The MCP servers that `config.json` lets programs call. No message here quotes a value. */
import type { Caller } from '../../config/caller.js';
import { fail, problems } from '../../replies/errors/index.js';
import { configFile, readConfigFile, spelledAs } from '../../config/options.js';
import { resolvePath, variable } from '../../config/platform.js';
import { isRecord, recordOf } from '../../util/values.js';
import { findProgram } from '../../envs/tools.js';
import type { Address } from './mcp-client.js';

export interface Server {
  name: string;
  /** Functions' names, in which `*` stands for any text. */
  allow: string[];
  address: Address;
}

const FIELDS = ['command', 'args', 'env', 'cwd', 'url', 'headers', 'allow', 'type'] as const;
const INHERITED = [
  'PATH',
  'HOME',
  'USER',
  'LANG',
  'USERPROFILE',
  'APPDATA',
  'LOCALAPPDATA',
  'SYSTEMROOT',
  'TEMP',
];

function configured({ options }: Caller): Record<string, unknown> {
  const { servers = {} } = readConfigFile(options.home);
  return isRecord(servers)
    ? servers
    : fail(problems.badOption(`"servers" in ${configFile(options.home)}`, 'must be an object'));
}

export function serverNames(caller: Caller): string[] {
  return Object.keys(configured(caller));
}

export function readServer(caller: Caller, name: string): Server {
  const { machine, options } = caller;
  const refuse = (fault: string): never =>
    fail(problems.badServer(`The server "${name}" in ${configFile(options.home)}`, fault));
  const entries = Object.entries(recordOf(configured(caller)[name]));
  const fields = new Map(
    entries.map(([key, value]) => [spelledAs(key, FIELDS) ?? refuse(`has the unknown key "${key}"`), value]),
  );
  const text = (value: unknown, key: string): string =>
    typeof value === 'string'
      ? value.replace(
          /\$\{(\w+)\}/g,
          (_, each: string) =>
            variable(machine, each) ?? refuse(`needs the variable ${each}, which is not set`),
        )
      : refuse(`has something in "${key}" that is not text`);
  const texts = (key: 'args' | 'allow'): string[] => {
    const value = fields.get(key) ?? [];
    return Array.isArray(value)
      ? value.map((each) => text(each, key))
      : refuse(`has an "${key}" that is not a list`);
  };
  const table = (key: 'env' | 'headers'): Record<string, string> => {
    const value = fields.get(key) ?? {};
    return isRecord(value)
      ? Object.fromEntries(Object.entries(value).map(([each, given]) => [each, text(given, key)]))
      : refuse(`has an "${key}" that is not an object`);
  };
  if (name.includes('.')) refuse('has a dot in its name');
  if (!fields.has('allow')) refuse('has no "allow"');
  if (fields.has('url') === fields.has('command')) refuse('needs either "command" or "url"');
  const allow = texts('allow');
  if (fields.has('url')) {
    const url = text(fields.get('url'), 'url');
    if (!URL.canParse(url) || !/^https?:/i.test(url))
      refuse('needs a "url" that starts with http:// or https://');
    return { name, allow, address: { url, headers: table('headers') } };
  }
  const command = text(fields.get('command'), 'command');
  const inherited = INHERITED.flatMap((each): [string, string][] =>
    variable(machine, each) === undefined ? [] : [[each, variable(machine, each) ?? '']],
  );
  const address = {
    command: /^~|[/\\]/.test(command)
      ? resolvePath(machine, options.home, command)
      : (findProgram(caller, command) ?? command),
    args: texts('args'),
    env: { ...Object.fromEntries(inherited), ...table('env') },
    cwd: resolvePath(machine, options.home, text(fields.get('cwd') ?? '.', 'cwd')),
  };
  return { name, allow, address };
}

export function allows({ allow }: Server, name: string): boolean {
  const patterns = allow.map((each) =>
    each
      .split('*')
      .map((part) => part.replace(/\W/g, '\\$&'))
      .join('.*'),
  );
  return patterns.some((pattern) => new RegExp(`^${pattern}$`).test(name));
}
