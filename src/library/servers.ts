/** The two servers that the library can talk to: the home's shared supervisor, and one of its own. */
import { spawn } from 'node:child_process';
import path from 'node:path';
import { Duplex } from 'node:stream';
import { FLAGS } from '../config/options.js';
import { envVarOf } from '../config/settings.js';
import { McpClient } from '../relay/client.js';
import { connect } from '../relay/connect.js';
import type { Hello } from '../relay/handshake.js';
import { problems } from '../replies/errors/index.js';
import { within } from '../util/time.js';

export interface Server {
  /** Calls made in order get it in that order, so their cells queue in that order. */
  client(): Promise<McpClient>;
  close(): Promise<void>;
}

const MAX_STDERR_CHARS = 1000;
/** Past this, `close` kills the server. Its kernels end with it either way. */
const EXIT_GRACE_MS = 15_000;

/** If the supervisor goes away, the next call connects to a new one, and starts it if need be. */
export function sharedServer(home: string, hello: Hello): Server {
  let current: Promise<McpClient> | undefined;
  const open = async (): Promise<McpClient> => {
    try {
      const socket = await connect(home, hello);
      const client = await new McpClient(socket).initialize();
      socket.on('close', () => (current = undefined));
      return client;
    } catch (error) {
      current = undefined;
      throw error;
    }
  };
  return {
    client: () => (current ??= open()),
    close: async () => {
      const client = await current?.catch(() => undefined);
      client?.close();
      await client?.closed();
    },
  };
}

/** A child process, which ends with its kernels when its standard input closes. It is never replaced. */
export function ephemeralServer({ from, flags, cwd, variables }: Hello): Server {
  const child = spawn(from.node, [from.main, '--ephemeral', ...argumentsOf(flags)], {
    cwd,
    env: { ...variables, ...switchesAsVariables(flags) },
    // In a process group of its own, so that a Ctrl-C which the program handles does not end it.
    detached: true,
    windowsHide: true,
  });
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-MAX_STDERR_CHARS);
  });
  const exit = new Promise<string>((resolve) => {
    child.on('error', (error) => resolve(error.message));
    child.on('close', (code, signal) => resolve(signal ?? `exit code ${code ?? 'unknown'}`));
  });
  const stream = Duplex.from({ readable: child.stdout, writable: child.stdin });
  child.on('exit', () => stream.destroy());
  const client = new McpClient(stream, async () =>
    problems.ephemeralEnded([await exit, stderr.trim()].filter(Boolean).join(': ')),
  );
  const ready = client.initialize();
  return {
    client: () => ready,
    close: async () => {
      client.close();
      if ((await within(EXIT_GRACE_MS, exit)) === undefined) child.kill('SIGKILL');
      await exit;
    },
  };
}

function isSwitch(flag: string): boolean {
  return FLAGS[flag]?.type === 'boolean';
}

function argumentsOf(flags: Hello['flags']): string[] {
  return Object.entries(flags).flatMap(([flag, value]) => {
    if (isSwitch(flag)) return value === true ? [`--${flag}`] : [];
    const separator = flag === 'search-dirs' ? path.delimiter : ',';
    // An empty value means "not given", so an empty list is a separator alone.
    return [`--${flag}=${Array.isArray(value) ? value.join(separator) || separator : String(value)}`];
  });
}

/** The command line cannot turn off a switch that a variable or `config.json` turns on. A variable can. */
function switchesAsVariables(flags: Hello['flags']): Record<string, string> {
  return Object.fromEntries(
    Object.entries(flags)
      .filter(([flag, value]) => isSwitch(flag) && value !== true)
      .map(([flag, value]) => [envVarOf(flag), String(value)]),
  );
}
