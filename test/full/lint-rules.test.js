// The rules that hold the structure must be able to fail.
import path from 'node:path';
import { ESLint } from 'eslint';
import { expect, it } from 'vitest';
import { root } from '../../scripts/cache.js';

const eslint = new ESLint({ cwd: root });
const using = (from, name) => `import { ${name} } from '${from}';\nexport const used = ${name};\n`;

it.each([
  ['a cycle', 'sessions/events.ts', using('./state.js', 'reduce'), 'import-x/no-cycle'],
  [
    'an import from above',
    'sessions/turn.ts',
    using('../replies/text.js', 'cellAnswer'),
    'import-x/no-restricted-paths',
  ],
  [
    'a frontend that reaches a session',
    'frontends/mcp/http.ts',
    using('../../sessions/state.js', 'reduce'),
    'import-x/no-restricted-paths',
  ],
  [
    'more than a type from api/',
    'replies/run.ts',
    using('../api/schemas.js', 'hint'),
    '@typescript-eslint/no-restricted-imports',
  ],
  ['a variable in a module', 'util/time.ts', 'export let count = 0;\n', 'no-restricted-syntax'],
  [
    'a map in a module',
    'util/time.ts',
    'export const cache = new Map<string, number>();\n',
    'no-restricted-syntax',
  ],
])('refuses %s', async (_, file, code, rule) => {
  const [{ messages }] = await eslint.lintText(code, { filePath: path.join(root, 'src', file) });
  expect(messages.map(({ ruleId }) => ruleId)).toContain(rule);
});
