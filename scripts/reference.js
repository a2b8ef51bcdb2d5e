// Writes the reference parts of docs/ from the built program itself. With --check, fails if it has drifted.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { format } from 'prettier';
import { main, root } from './cache.js';
import { SURVIVORS } from '../test/support/survivors.js';
import { connect } from './connect.js';

const MARK = '<!-- Generated below this line by `npm run docs`. -->';
const escaped = (text) => text.replace(/[|<*\\]/g, '\\$&');

function rows(schema, prefix = '') {
  return Object.entries(schema.properties ?? {}).flatMap(([key, field]) => {
    const name = `${prefix}${key}`;
    const type = field.enum?.map((value) => `\`${value}\``).join(', ') ?? field.type;
    const required = schema.required?.includes(key) && !prefix ? ' (required)' : '';
    const inner = field.items ? rows(field.items, `${name}[].`) : rows(field, `${name}.`);
    return [`| \`${name}\`${required} | ${type} | ${escaped(field.description)} |`, ...inner];
  });
}

function table(heading, lines) {
  return lines.length
    ? [`| ${heading} | Type | Meaning |`, '|---|---|---|', ...lines].join('\n')
    : 'No parameters.';
}

function toolsPage(tools) {
  const results = (tool) => rows(tool.outputSchema).filter((row) => !/^\| `(ok|error)\b/.test(row));
  return tools.flatMap((tool) => {
    const twin = tools.find((other) => results(other).join() === results(tool).join());
    const hints = Object.entries(tool.annotations).filter(([, on]) => on === true);
    return [
      `## ${tool.name}`,
      escaped(tool.description).replaceAll('\n', '\n\n'),
      `Annotations: ${hints.map(([name]) => `\`${name}\``).join(', ') || 'none set'}.`,
      table('Parameter', rows(tool.inputSchema)),
      twin === tool
        ? table('Result field', results(tool))
        : `The result is that of [${twin.name}](#${twin.name}).`,
    ];
  });
}

function configurationPage({ commands, options }) {
  const flags = (command) =>
    Object.entries(command.flags ?? {}).map(
      ([name, { value = '', help }]) => `. \`${`--${name} ${value}`.trim()}\`: ${help}`,
    );
  const commandRows = Object.entries(commands).map(
    ([name, command]) =>
      `| \`${escaped(`${name} ${command.usage}`.trim())}\` | ${command.help}${flags(command).join('')} |`,
  );
  const optionRows = options.map(
    ({ flag, value, help, initial }) => `| \`${`${flag} ${value}`.trim()}\` | ${initial} | ${help} |`,
  );
  return [
    '## Commands',
    ['| Command | Does |', '|---|---|', ...commandRows].join('\n'),
    '## Options',
    ['| Option | Default | Meaning |', '|---|---|---|', ...optionRows].join('\n'),
  ];
}

async function update(name, blocks) {
  const file = path.join(root, 'docs', name);
  const before = fs.readFileSync(file, 'utf8');
  const after = await format([before.split(MARK)[0] + MARK, ...blocks].join('\n\n'), { parser: 'markdown' });
  if (!process.argv.includes('--check')) return fs.writeFileSync(file, after);
  if (before === after) return;
  console.error(`docs/${name} is out of date. Run: npm run docs`);
  process.exitCode = 1;
}

const home = fs.mkdtempSync(path.join(os.tmpdir(), 'kernelmux-docs-'));
const client = await connect(
  ['--ephemeral', '--home', home, '--toolsets', 'core,notebook,envs,runs,files,programs'],
  {},
);
try {
  await update('persistence.md', [
    [
      '| What | After a crash or a fork, it |',
      '|---|---|',
      ...SURVIVORS.map(({ what, fate }) => `| ${what} | ${fate} |`),
    ].join('\n'),
  ]);
  await update('tools.md', toolsPage((await client.listTools()).tools));
  await update(
    'configuration.md',
    configurationPage(JSON.parse(execFileSync(process.execPath, [main, '--help', '--json']))),
  );
} finally {
  await client.close();
  fs.rmSync(home, { recursive: true, force: true });
}
