import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { expect, it } from 'vitest';
import { root } from '../../scripts/cache.js';
import { sharedServer, textsOf } from '../support/world.js';

let notes;
const arrivals = [];
const options = {
  args: ['--toolsets', 'core,notebook,programs', '--default-env', 'six', '--max-program-calls', '8'],
  env: { WEB_TOKEN: 'web-secret' },
};

/** Its one function answers once three calls are waiting. */
async function startWeb(world) {
  const server = http.createServer(async (request, response) => {
    if (request.headers.authorization !== 'Bearer web-secret')
      return response.writeHead(401).end(`refused ${request.headers.authorization}`);
    const mcp = new McpServer({ name: 'web', version: '1' });
    mcp.registerTool('meet', { description: 'Waits for others' }, async () => {
      await new Promise(
        (resolve) => arrivals.push(resolve) === 3 && arrivals.splice(0).forEach((each) => each()),
      );
      return { content: [{ type: 'text', text: 'met' }] };
    });
    mcp.registerTool('never', {}, () => new Promise(() => {}));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await mcp.connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  world.cleanups.push(() => (server.closeAllConnections(), server.close()));
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

const shared = sharedServer(options, async (world) => {
  notes = world.folder('notes');
  world.write(path.join(notes, 'a.txt'), 'one\ntwo');
  const url = await startWeb(world);
  const servers = {
    files: {
      command: process.execPath,
      args: [path.join(root, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js'), notes],
      env: { TEST_WORLD: world.root },
      allow: ['read_*', 'list_directory', 'write_file'],
    },
    web: { url, headers: { Authorization: 'Bearer ${WEB_TOKEN}' }, allow: ['*'] },
    wrong: { url, headers: { Authorization: 'Bearer wrong-secret' }, allow: ['*'] },
  };
  world.write(path.join(world.home, 'config.json'), JSON.stringify({ servers }));
});
const run = (code, more) => shared.server.call('run_program', { code, description: 'a test', ...more });

it('finds only the allowed functions, with their schemas', async () => {
  const found = await shared.server.call('search_functions', { query: 'read text file' });
  expect(found.functions.find(({ name }) => name === 'files.read_text_file').input_schema.required).toEqual([
    'path',
  ]);
  const all = await shared.server.call('search_functions', { query: '*' });
  expect(
    all.functions
      .map(({ name }) => name)
      .filter((name) => !name.startsWith('files.read_'))
      .sort(),
  ).toEqual(['files.list_directory', 'files.write_file', 'web.meet', 'web.never']);
  expect(all.warning).toContain('wrong failed');
  expect(all.text).not.toContain('secret');
});

it('calls a real server, is saved, and is rerun on inputs that fit its schema', async () => {
  const schema = { type: 'object', properties: { file: { type: 'string' } }, required: ['file'] };
  const code =
    'text = (await call_tool("files.read_text_file", {"path": inputs["file"]}))["content"]\nresult = {"lines": len(text.splitlines())}';
  const reply = await run(code, {
    description: 'Count the lines of a file',
    inputs: { file: path.join(notes, 'a.txt') },
    input_schema: schema,
  });
  expect(reply).toMatchObject({ status: 'ok', sandboxed: true, result: { lines: 2 }, calls: 1 });
  await run('1 / 0', { description: 'Count wrongly' });
  const { programs } = await shared.server.call('list_programs', { query: 'count' });
  expect(programs).toMatchObject([{ program: reply.program, input_schema: schema }]);
  const file = shared.world.write(path.join(notes, 'b.txt'), '1\n2\n3');
  const rerun = (inputs, program = reply.program) =>
    shared.server.call('run_saved_program', { program, inputs });
  expect((await rerun({ file })).result).toEqual({ lines: 3 });
  expect((await rerun({ file: 1 })).error).toMatchObject({
    code: 'invalid_arguments',
    message: expect.stringContaining('file'),
  });
  expect((await rerun({}, '../x')).error.code).toBe('unknown_program');
});

it('makes several calls at once, over HTTP too', async () => {
  expect(
    (await run('import asyncio; result = await asyncio.gather(*[call_tool("web.meet") for _ in range(3)])'))
      .result,
  ).toEqual(['met', 'met', 'met']);
});

it('refuses arguments that one message could not carry', async () => {
  const { result } = await run(`try: await call_tool("files.read_text_file", {"path": "x" * 30_000_000})
except ToolError as error: result = error.code`);
  expect(result).toBe('limit_exceeded');
});

it('can catch a failure, and reaches nothing that is not allowed', async () => {
  const { result } = await run(`import os
result = [os.path.exists("${notes}"), "WEB_TOKEN" in os.environ]
for name in ["files.read_text_file", "files.move_file", "other.read_file", "files", "__proto__.x", "wrong.meet", "files.read_file", "files.read_file", "files.read_file"]:
    try: await call_tool(name, {"path": "missing"})
    except ToolError as error: result.append(error.code)`);
  expect(result).toEqual([
    false,
    false,
    'upstream_error',
    ...Array(4).fill('not_allowed'),
    ...Array(3).fill('upstream_error'),
    'limit_exceeded',
  ]);
  const uncaught = await run('print("before"); await call_tool("files.read_text_file", {"path": "missing"})');
  expect([uncaught.isError, uncaught.error.name, textsOf(uncaught), uncaught.program]).toEqual([
    true,
    'ToolError',
    ['before\n'],
    undefined,
  ]);
});

it('frees the places of calls that the program gave up', async () => {
  const generous = await shared.world.connect({ ...options, args: options.args.slice(0, -2) });
  const code = `import asyncio
for _ in range(20):
    try: await asyncio.wait_for(call_tool("web.never"), 0.1)
    except asyncio.TimeoutError: pass
result = await call_tool("files.list_directory", {"path": "."})`;
  expect((await generous.call('run_program', { code, description: 'gives up' })).status).toBe('ok');
});

it('says what is wrong with a result or a schema', async () => {
  expect((await run('result = {1, 2}')).error.code).toBe('invalid_result');
  expect((await run('result = [2**60]')).error.message).toContain('as a string');
  expect((await run('pass')).hint).toContain('no result');
  expect(await run('result = None')).toMatchObject({ result: null });
  expect(JSON.parse(fs.readFileSync((await run('result = "x" * 50_000')).result_path, 'utf8'))).toHaveLength(
    50_000,
  );
  const slow = {
    input_schema: { properties: { a: { pattern: '^(a+)+$' } } },
    inputs: { a: `${'a'.repeat(60)}!` },
  };
  expect((await run('pass', slow)).error.message).toContain('input_schema cannot be used');
});

it('goes on in the background, and has a cap on its time', async () => {
  const started = await run('import asyncio; await asyncio.sleep(1); result = 5', { wait_s: 0 });
  expect(started.status).toBe('running');
  expect((await shared.server.call('wait', { session: started.run })).result).toBe(5);
  const hasty = await shared.world.connect({
    ...options,
    args: [...options.args, '--program-timeout-s', '0.5'],
  });
  expect((await hasty.call('run_program', { code: 'while True: pass', description: 'x' })).status).toBe(
    'timeout',
  );
});

it('runs once for an idempotency key, across restarts too', async () => {
  const file = path.join(notes, 'once.txt');
  const code = `import os; result = os.urandom(8).hex(); await call_tool("files.write_file", {"path": "${file}", "content": result})`;
  const [first, twin] = await Promise.all([1, 2].map(() => run(code, { idempotency_key: 'k' })));
  await shared.world.cli(['stop']);
  const again = await run(code, { idempotency_key: 'k' });
  expect([twin.result, again.result, fs.readFileSync(file, 'utf8')]).toEqual(Array(3).fill(first.result));
  expect((await run('result = 1', { idempotency_key: 'k' })).error.code).toBe('idempotency_conflict');
  expect(shared.world.filesHolding('web-secret')).toEqual([]);
});

it('opens a saved program of format 1', async () => {
  const [space] = fs.readdirSync(path.join(shared.world.home, 'programs'));
  fs.copyFileSync(
    path.join(root, 'test/fixtures/program-1.json'),
    path.join(shared.world.home, 'programs', space, 'prog-0123456789.json'),
  );
  expect(
    (await shared.server.call('run_saved_program', { program: 'prog-0123456789', inputs: { n: 21 } })).result,
  ).toBe(42);
});
