// Part of the build: serves a client's opening from the bundle, and saves the listing and the bytecode.
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';
import { PassThrough } from 'node:stream';
import { loadCompiled } from '../src/util/bytecode.ts';
import { readOptions } from '../src/config/options.ts';
import { thisMachine } from '../src/config/platform.ts';
import { TOOLSETS } from '../src/config/settings.ts';

const [bundle, home] = process.argv.slice(2);
const [input, output] = [new PassThrough(), new PassThrough()];
Object.defineProperties(process, { stdin: { value: input }, stdout: { value: output } });

const { exports: app, script } = loadCompiled(bundle);
const machine = thisMachine({});
app.ephemeral({
  options: readOptions({ home, toolsets: TOOLSETS.join() }, machine, home),
  machine,
  kind: 'model',
  connection: 'build',
});

const send = (id, method, params) =>
  input.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
send(1, 'initialize', {
  protocolVersion: '2025-11-25',
  capabilities: {},
  clientInfo: { name: 'build', version: '1' },
});
send(2, 'tools/list');
readline.createInterface(output).on('line', (line) => {
  if (!line.includes('"inputSchema"')) return;
  fs.writeFileSync(`${bundle}.cache`, script.createCachedData());
  fs.writeFileSync(path.join(bundle, '../tools.json'), JSON.stringify(JSON.parse(line).result.tools));
  process.exit(0);
});
