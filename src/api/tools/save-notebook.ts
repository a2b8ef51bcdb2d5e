import fs from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { resolvePath } from '../../config/platform.js';
import { notebookParts, recordOfCell } from '../../notebooks/cells.js';
import { stampOf, writeWhole } from '../../notebooks/file.js';
import { scriptOf, usesMagics } from '../../notebooks/script.js';
import { fail, problems } from '../../replies/errors/index.js';
import { sentences } from '../../replies/errors/phrases.js';
import { warningOf } from '../../replies/notices.js';
import { controlAnswer } from '../../replies/text.js';
import { warnings } from '../../replies/warnings.js';
import { holdFolder } from '../../sandbox/paths.js';
import { cellsBetween } from '../../sessions/state.js';
import { count } from '../../util/format.js';
import type { Call } from '../call.js';
import { sessionNamed } from '../common/lookup.js';
import { rootFor } from '../common/path-root.js';
import { controlFields, sessionParameter, warning } from '../schemas.js';
import { defineTool, type Fields } from '../tool.js';

const output = {
  ok: controlFields.ok,
  session: controlFields.session,
  path: z.string().describe('The file that was written.'),
  cells: z.int().describe('How many cells it holds.'),
  warning,
};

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
  output,
  run: async (call, request) => {
    const data = await save(call, request.session, request.path);
    const { text } = controlAnswer({
      ...data,
      message: `Saved ${count(data.cells, 'cell')} to ${data.path}`,
    });
    return { text, data };
  },
});

async function save(call: Call, name: string, given: string): Promise<Fields<typeof output>> {
  const { caller } = call;
  const session = sessionNamed(call, name);
  const { history, header } = session;
  const { language = 'python' } = history;
  const file = resolvePath(caller.machine, header.cwd, given);
  const kind = path.extname(file).toLowerCase();
  if (kind !== '.ipynb' && kind !== '.py')
    fail(problems.badArgument('path', 'must end in .ipynb or .py', 'such as "analysis.ipynb".'));
  if (kind === '.py' && language !== 'python')
    fail(problems.pythonOnly('A .py file', language, 'Save it as .ipynb.'));
  const root = rootFor(caller, header, file);
  if (root === undefined) fs.mkdirSync(path.dirname(file), { recursive: true });
  const folder = root === undefined ? undefined : holdFolder(root, path.dirname(file), true);
  const place = path.join(folder?.path ?? path.dirname(file), path.basename(file));
  const target = (): string => {
    const [stamp, ours] = [stampOf(place), history.state.savedFiles.get(file)];
    return stamp === undefined || stamp === ours ? place : fail(problems.notOurs(file, ours !== undefined));
  };
  const cells = cellsBetween(history.state, 1).map((cell) => recordOfCell(history, cell));
  try {
    await writeWhole(
      path.dirname(target()),
      kind === '.py' ? cells.map(scriptOf) : notebookParts(history),
      target,
    );
    session.noteSaved(file, stampOf(place) ?? '');
  } finally {
    folder?.close();
  }

  const needsIPython =
    kind === '.py' && cells.some(({ outcome, spec }) => outcome?.status === 'ok' && usesMagics(spec.code));
  const undone = cells.filter((cell) => cell.undone).map((cell) => cell.number);
  const warning =
    sentences(
      warnings.exported(header, undone, needsIPython),
      warningOf(session, session.inbox(caller).takeNews()),
    ) || undefined;
  return { ok: true, session: header.name, path: file, cells: cells.length, warning };
}
