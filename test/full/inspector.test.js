import path from 'node:path';
import { expect, it } from 'vitest';
import { cache, programIn } from '../../scripts/cache.js';
import { newWorld } from '../support/world.js';

async function inspect(world, ...args) {
  const { command, args: serverArgs, env } = world.command({ args: ['--workspace', world.workspace] });
  const config = world.write(
    'inspector.json',
    JSON.stringify({ mcpServers: { kernelmux: { command, args: serverArgs, env } } }),
  );
  const node = programIn('node22', 'node');
  const inspector = path.join(cache, 'inspector/node_modules/.bin/mcp-inspector');
  return world.run(node, [inspector, '--cli', '--config', config, '--server', 'kernelmux', ...args], {
    env: { MCP_INSPECTOR_SECRET_STORE: 'memory', PATH: `${path.dirname(node)}:/bin` },
  });
}

it("passes the Inspector's strict check of the schemas", async () => {
  const { code, stdout, stderr } = await inspect(newWorld(), '--method', 'tools/list', '--strict');
  expect(stderr.split('\n').filter((line) => line && !/secret/i.test(line))).toEqual([]);
  expect(code).toBe(0);
  expect(JSON.parse(stdout).tools[0].name).toBe('execute');
});

it('runs a cell for the Inspector', async () => {
  const { stdout } = await inspect(
    newWorld(),
    '--method',
    'tools/call',
    '--tool-name',
    'execute',
    '--tool-arg',
    'session=a',
    'code=6*7',
    'wait_s=50',
  );
  expect(JSON.parse(stdout).structuredContent).toMatchObject({ status: 'ok', outputs: [{ text: '42' }] });
});
