import path from 'node:path';
import { expect } from 'vitest';
import { programIn } from '../../scripts/cache.js';

/** Validates with nbformat, reruns with nbclient, and gives the last cell's result. */
export async function checkAndRerun(world, file) {
  const script = `import sys, warnings, nbclient, nbformat
with warnings.catch_warnings():
    warnings.simplefilter("error")
    nb = nbformat.read(sys.argv[1], nbformat.NO_CONVERT)
    nbformat.validate(nb, version=4, version_minor=5)
for cell in nb.cells: cell.get("outputs", []).clear()
nbclient.NotebookClient(nb, timeout=120).execute()
print([cell for cell in nb.cells if cell.cell_type == "code"][-1].outputs[-1].data["text/plain"])`;
  const python = programIn('jupyter', 'python');
  const { code, stdout, stderr } = await world.run(python, ['-c', script, file], {
    env: { PATH: `${path.dirname(python)}:/bin` },
  });
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

/** Fails unless nbformat takes the file as it is. */
export async function validate(world, file) {
  const script = `import json, sys, warnings, nbformat
warnings.simplefilter("error")
nbformat.validate(json.load(open(sys.argv[1], encoding="utf-8")))`;
  const { code, stderr } = await world.run(programIn('jupyter', 'python'), ['-c', script, file]);
  expect(code, stderr).toBe(0);
}

/** Runs a notebook in place with nbclient, past its errors. */
export async function runWithNbclient(world, file) {
  const script = `import sys, nbclient, nbformat
nb = nbformat.read(sys.argv[1], nbformat.NO_CONVERT)
nbclient.NotebookClient(nb, timeout=120, allow_errors=True, record_timing=False, coalesce_streams=True).execute()
nbformat.write(nb, sys.argv[1])`;
  const python = programIn('jupyter', 'python');
  const { code, stderr } = await world.run(python, ['-c', script, file], {
    env: { PATH: `${path.dirname(python)}:/bin` },
  });
  expect(code, stderr).toBe(0);
}

const linesOf = (text) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
const sorted = (fields) => Object.fromEntries(Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1)));

export const markdownCell = (source, more) =>
  sorted({ cell_type: 'markdown', metadata: {}, source: linesOf(source), ...more });
export const codeCell = (source, more) =>
  markdownCell(source, { cell_type: 'code', execution_count: null, outputs: [], ...more });

/** A notebook of nbformat 4.4, as Jupyter lays it out. */
export function jupyterText(cells, more) {
  return `${JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 4, ...more }, null, 1)}\n`;
}
