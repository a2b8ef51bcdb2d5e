#!/usr/bin/env node
/** Picks the command. Loads nothing heavy. */
import { parseArgs } from 'node:util';
import { KernelmuxError, messageOf } from './core/errors.js';
import { FLAGS, readOptions } from './core/options.js';
import { thisMachine } from './core/platform.js';

async function main(): Promise<void> {
  const { values } = parseArgs({ options: FLAGS });
  const machine = thisMachine();
  const options = readOptions(values, machine, process.cwd());
  const { serveEphemeral } = await import('./supervisor/ephemeral.js');
  serveEphemeral({ options, machine, kind: 'model', seen: new Set() });
}

main().catch((error: unknown) => {
  const hint = error instanceof KernelmuxError ? ` ${error.problem.hint}` : '';
  process.stderr.write(`kernelmux: ${messageOf(error)}${hint}\n`);
  process.exitCode = 2;
});
