import * as z from 'zod';
import { count } from '../../util/format.js';
import { saveNotebook } from '../../sessions/notebook-calls.js';
import { controlFields, sessionParameter, warning } from '../schemas.js';
import { controlAnswer } from '../text.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'save_notebook',
  toolset: 'notebook',
  title: 'Save a session as a notebook',
  description: () =>
    'Writes the session\'s cells to a file for the user: a Jupyter notebook with outputs and plots, or a "# %%" script with failed and undone cells commented out. It replaces only a file that this session saved and nobody has edited since. Variables are not saved. To run such a file, use run_notebook.',
  annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  input: {
    session: sessionParameter,
    path: z
      .string()
      .describe(
        'File ending in .ipynb or .py, absolute or relative to the session\'s folder, e.g. "analysis.ipynb".',
      ),
  },
  output: {
    ok: controlFields.ok,
    session: controlFields.session,
    path: z.string().describe('The file that was written.'),
    cells: z.int().describe('How many cells it holds.'),
    warning,
  },
  run: async ({ session, path }, call) => {
    const saved = await saveNotebook(call, session, path);
    return {
      text: controlAnswer({ ...saved, message: `Saved ${count(saved.cells, 'cell')} to ${saved.path}` }).text,
      data: saved,
    };
  },
});
