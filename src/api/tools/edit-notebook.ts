import * as z from 'zod';
import { kernelspecOf } from '../../notebooks/cells.js';
import { CELL_TYPES } from '../../notebooks/document/types.js';
import { observedIn } from '../../notebooks/observed.js';
import { fail, problems } from '../../replies/errors/index.js';
import { editResult, editText } from '../../replies/notebooks.js';
import type { Session } from '../../sessions/session.js';
import type { FilePlace } from '../../store/records.js';
import type { Call } from '../call.js';
import { notebookPlace } from '../common/places.js';
import { checkCode, sessionName } from '../common/validation.js';
import { hint, notebookFields, notebookParameters, warning } from '../schemas.js';
import { defineTool, type Fields } from '../tool.js';

const MAX_EDITS = 1000;
const ACTIONS = ['replace', 'insert', 'delete', 'move'] as const;

/** Some clients fill in every field, with null or "" for those that they do not mean. */
function unlessUnset<Schema extends z.ZodType>(schema: Schema, unset: unknown[] = [null, '']) {
  return z
    .preprocess(
      (value) => (unset.includes(value) ? undefined : typeof value === 'number' ? String(value) : value),
      schema.optional(),
    )
    .optional();
}

const edit = z.strictObject({
  action: z.enum(ACTIONS).describe('replace drops the old outputs.'),
  id: unlessUnset(z.string()).describe('The cell; for insert, an optional new id.'),
  after: unlessUnset(z.string()).describe('For insert and move: an id, or "start". Default: the end.'),
  type: unlessUnset(z.enum(CELL_TYPES)).describe('Default for insert: code.'),
  source: unlessUnset(z.string(), [null]).describe("The cell's whole text."),
});

const { cell, id, code_cell: codeCell } = notebookFields;
const output = {
  ok: z.boolean().describe('Whether the edits were made.'),
  path: notebookFields.path,
  version: notebookFields.version,
  total_cells: notebookFields.total_cells,
  created: z.boolean().optional().describe('True if there was no such file.'),
  changed: z.boolean().describe('False if the edits left every byte as it was.'),
  edits: z
    .array(
      z.object({
        action: z.enum(ACTIONS).describe('As given.'),
        id,
        cell: cell.optional(),
        code_cell: codeCell.optional(),
      }),
    )
    .describe('The cell of each edit, and where it is now.'),
  outputs_cleared: z.array(z.string()).optional().describe('The ids of the cells that lost stored outputs.'),
  dependents: z
    .array(
      z.object({
        cell,
        id,
        code_cell: codeCell,
        reads: z.array(z.string()).describe('The names by which it depends.'),
      }),
    )
    .optional()
    .describe(
      'Later cells that use what an edited cell sets, directly or by way of others. They are found by the names in the code, and by what a session saw that code do, so some may be missed.',
    ),
  more_dependents: z.int().optional().describe('How many more there are.'),
  backup: notebookFields.backup,
  warning,
  hint,
};

export type EditResult = Fields<typeof output>;

export default defineTool({
  name: 'edit_notebook',
  toolset: 'notebook',
  title: 'Edit a notebook file',
  description: () =>
    'Changes cells of a notebook file and nothing else, or creates it. All edits apply, in order, or none; the old file is kept. Names later cells that depend on them. To run them, use run_notebook.',
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false },
  input: {
    path: notebookParameters.path,
    edits: z.array(edit).max(MAX_EDITS).describe('Each has action, and id, after, type or source.'),
    version: z.string().optional().describe('From read_notebook; refuses if the file has changed since.'),
    session: notebookParameters.session,
  },
  output,
  run: async (call, { path, edits, version, session: name }) => {
    const { caller, notebooks, signal } = call;
    if (!/\.(ipynb|py)$/i.test(path))
      fail(problems.badArgument('path', 'must end in .ipynb or .py', 'such as "analysis.ipynb".'));
    for (const { source = '', type = 'code' } of edits)
      if (type === 'code') checkCode(source, caller.options);
    const place = notebookPlace(call, name, path, 'write');
    const session =
      name === undefined ? lastToRun(call, place) : call.sessions.find(caller, sessionName(name));
    const request = {
      edits,
      version: version?.trim(),
      observed: observedIn(session?.history),
      kernelspec: kernelspecOf(session?.header.env, session?.history.state.kernel),
    };
    const data = editResult(
      place.file,
      await notebooks.edit(place, caller.connection, request, signal),
      session ? undefined : name,
    );
    return { text: editText(data), data };
  },
});

/** Of the sessions that are in memory. */
function lastToRun({ sessions, caller }: Call, { file }: FilePlace): Session | undefined {
  const own = new Set(sessions.of(caller));
  return sessions
    .opened()
    .filter((session) => own.has(session))
    .sort((a, b) => b.lastActive - a.lastActive)
    .find(({ history }) => history.state.cells.some(({ spec }) => spec.batch?.file === file));
}
