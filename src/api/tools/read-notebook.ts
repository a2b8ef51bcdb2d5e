import * as z from 'zod';
import { pageText } from '../../replies/notebooks.js';
import { notebookPlace, untilCurrent } from '../common/places.js';
import { notebookFields, notebookParameters } from '../schemas.js';
import { defineTool, type Fields } from '../tool.js';

const output = {
  path: notebookFields.path,
  version: notebookFields.version,
  language: z.string().optional().describe('Its language, if it names one.'),
  kernelspec: z.string().optional().describe('The Jupyter kernel that it names.'),
  total_cells: notebookFields.total_cells,
  cells: z
    .array(
      z.object({
        cell: notebookFields.cell,
        id: notebookFields.id,
        type: z.string().describe('code, markdown, raw, or a type that nbformat 4 lacks.'),
        code_cell: notebookFields.code_cell.optional(),
        source: z.string().describe('Its text, whole unless there are parts.'),
        part: z.int().optional().describe('For a source longer than a page: which part this is, from 1.'),
        parts: z.int().optional().describe('How many parts it has.'),
        title: z.string().optional().describe("On a script's mark."),
        tags: z.array(z.string()).optional().describe('Its tags.'),
        execution_count: z.int().optional().describe('The count stored with its outputs.'),
        output: z
          .string()
          .optional()
          .describe('A preview of its stored outputs; longer when few cells are read.'),
      }),
    )
    .describe('The cells of this page.'),
  next_offset: z.int().optional().describe('Where the next page starts; absent at the end.'),
};

export type NotebookPage = Fields<typeof output>;

export default defineTool({
  name: 'read_notebook',
  toolset: 'notebook',
  title: 'Read a notebook file',
  description: () =>
    "Shows a notebook file in pages: its version, and each cell's id, type, source and stored output. Use it before edit_notebook; for a session's cells, use read_history.",
  annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  input: {
    path: notebookParameters.path,
    cells: z.string().optional().describe('Ids, or numbers among all cells, e.g. "1-5,9-".'),
    offset: z.int().min(0).optional().describe('Pass next_offset to go on.'),
    session: notebookParameters.session,
  },
  output,
  run: async (call, { path, cells, offset = 0, session }) => {
    const { connection, options } = call.caller;
    const place = notebookPlace(call, session, path, 'read');
    await untilCurrent(call, place);
    const room = Math.min(options.maxOutputChars, Math.floor(options.maxReplyBytes / 16));
    const page = await call.notebooks.page(place, connection, { cells, offset, room });
    const { version, language, kernelspec, total, nextOffset } = page;
    const data = {
      path: place.file,
      version,
      language,
      kernelspec,
      total_cells: total,
      cells: page.cells,
      next_offset: nextOffset,
    };
    return { text: pageText(data), data };
  },
});
