// Every static check. With --fix, it mends what it can.
import path from 'node:path';
import { programIn, root, run } from './cache.js';

const fix = process.argv.includes('--fix');
const node = (script, ...args) => run(process.execPath, [path.join(root, 'node_modules', script), ...args]);
const ruff = (...args) => run(programIn('lint', 'ruff'), args);

node('prettier/bin/prettier.cjs', fix ? '--write' : '--check', '--log-level=warn', '.');
ruff('format', ...(fix ? [] : ['--check']));
ruff('check', ...(fix ? ['--fix'] : []));
node('typescript/bin/tsc');
node('eslint/bin/eslint.js', '--max-warnings=0', ...(fix ? ['--fix'] : []));
for (const platform of ['linux', 'darwin', 'win32']) run(programIn('lint', 'mypy'), ['--platform', platform]);
