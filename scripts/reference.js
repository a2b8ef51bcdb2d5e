// Writes the reference parts of docs/ from the built program itself. With --check, fails if it has drifted.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { format } from 'prettier';
import { main, root } from './cache.js';
import { SURVIVORS } from '../test/support/survivors.js';
import { connect } from './connect.js';
import { codesIn, errorCodeTables } from './error-codes.js';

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

function grid(headings, rows) {
  return [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function configurationPage({ commands, options }, toolsets) {
  const code = (...words) => `\`${escaped(words.join(' ').trim())}\``;
  const named = Object.entries(commands);
  const optionTable = (wanted) =>
    grid(
      ['Option', 'Default', 'Meaning'],
      options.filter(wanted).map(({ flag, value, help, initial }) => [code(flag, value), initial, help]),
    );
  return [
    '## Commands',
    grid(
      ['Command', 'Does'],
      named.map(([name, { usage, help }]) => [code(name, usage), help]),
    ),
    'Some commands have flags of their own:',
    grid(
      ['Command', 'Flag', 'Meaning'],
      named.flatMap(([name, { flags = {} }]) =>
        Object.entries(flags).map(([flag, { value, help }]) => [code(name), code(`--${flag}`, value), help]),
      ),
    ),
    '## Toolsets',
    '`--toolsets` takes a list of these, separated by commas.',
    grid(
      ['Toolset', 'Tools'],
      toolsets.map(([name, tools]) => [
        code(name),
        tools.map((tool) => `[${code(tool.name)}](tools.md#${tool.name})`).join(', '),
      ]),
    ),
    '## Options',
    '### Common options',
    optionTable(({ common }) => common),
    '### Other options',
    optionTable(({ common, value }) => !common && value !== 'N'),
    '### Limits and timers',
    'A name that ends in `-s` takes seconds.',
    optionTable(({ common, value }) => !common && value === 'N'),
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
const TOOLSETS = ['core', 'notebook', 'envs', 'runs', 'files', 'programs'];

async function toolsOf(toolsets) {
  const client = await connect(['--ephemeral', '--home', home, '--toolsets', toolsets], {});
  try {
    return (await client.listTools()).tools;
  } finally {
    await client.close();
  }
}

try {
  await update('persistence.md', [
    [
      '| What | After a crash or a fork, it |',
      '|---|---|',
      ...SURVIVORS.map(({ what, fate }) => `| ${what} | ${fate} |`),
    ].join('\n'),
  ]);
  await update('troubleshooting.md', errorCodeTables(codesIn(path.join(root, 'src'))));
  await update('tools.md', toolsPage(await toolsOf(TOOLSETS.join())));
  await update(
    'configuration.md',
    configurationPage(
      JSON.parse(execFileSync(process.execPath, [main, '--help', '--json'])),
      await Promise.all(TOOLSETS.map(async (name) => [name, await toolsOf(name)])),
    ),
  );
} finally {
  fs.rmSync(home, { recursive: true, force: true });
}
