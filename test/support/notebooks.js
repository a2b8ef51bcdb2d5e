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
