/** What lets an exported notebook or script run its `%%sql` cells without kernelmux. */
import fs from 'node:fs';
import { packageFile } from '../config/installation.js';
import type { Step } from '../sessions/lineage/step.js';
import { sqlCellOf } from '../util/sql.js';

/** Each comes after those that it imports. */
const MODULES = ['statements', 'rows', 'frames', 'csv_files', 'duck', 'drivers', 'cell', 'standalone'];
const RELATIVE_IMPORT = /^from \.\w+ import (\([^)]*\)|.*)\n/gm;

/** Not a `%%sql` that the user loaded. */
export function ranOurSql({ effects }: Pick<Step, 'effects'>): boolean {
  return effects?.sql === true;
}

/** Defines `_run_sql`, and under IPython `%%sql`. It is one function, so that no cell's variable can break it. */
export function sqlSetup(): string {
  const sources = MODULES.map((name) =>
    fs
      .readFileSync(packageFile('kernels', 'kernelmux_kernel', 'sql', 'portable', `${name}.py`), 'utf8')
      .replaceAll('\r\n', '\n')
      .replace(RELATIVE_IMPORT, ''),
  );
  const body = sources
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .replace(/^(?=.)/gm, '    ');
  return `# This runs the SQL cells below.\ndef _define_sql():\n${body}\n    return standalone_magic(globals())\n\n\n_run_sql = _define_sql()`;
}

/** Python that does what a `%%sql` cell did. Undefined for any other code. */
export function sqlCall(step: Step, code: string): string | undefined {
  const cell = ranOurSql(step) ? sqlCellOf(code.replace(/^\s*%%time[ \t]*\n/, '')) : undefined;
  if (!cell) return undefined;
  // A JSON string is a valid Python string too.
  const lines = cell.sql.split(/(?<=\n)/).map((line) => `    ${JSON.stringify(line)}\n`);
  return `_run_sql(\n    ${JSON.stringify(cell.line)},\n${lines.join('')})`;
}
