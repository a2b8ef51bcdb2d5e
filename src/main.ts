#!/usr/bin/env node
/** Picks the command. Loads nothing heavy. */
import { parseArgs } from 'node:util';
import { problemOf } from './core/errors.js';
import { SELF } from './core/installation.js';
import { FLAGS, readOptions } from './core/options.js';
import { thisMachine } from './core/platform.js';
import { relay } from './relay/relay.js';

/** Undefined unless the line is only the server's options. */
function serverFlags(args: string[]): Record<string, unknown> | undefined {
  try {
    return parseArgs({ args, options: FLAGS }).values;
  } catch {
    return undefined;
  }
}

async function main(args: string[]): Promise<void> {
  if (args[0] === 'supervise' && args[1] === '--home' && args[2])
    return (await import('./supervisor/shared.js')).supervise(args[2]);
  const flags = serverFlags(args);
  if (!flags) return (await import('./cli/index.js')).runCommandLine(args);

  const [machine, cwd] = [thisMachine(), process.cwd()];
  const options = readOptions(flags, machine, cwd);
  if (options.ephemeral)
    (await import('./supervisor/ephemeral.js')).serveEphemeral({
      options,
      machine,
      kind: 'model',
      seen: new Set(),
    });
  else relay(options, { from: SELF, kind: 'model', flags, cwd, variables: machine.variables });
}

main(process.argv.slice(2)).catch((error: unknown) => {
  const { message, hint } = problemOf(error);
  process.stderr.write(`kernelmux: ${message} ${hint}\n`, () => process.exit(2));
});
