import * as z from 'zod';
import { quoted } from '../../util/format.js';
import { endLine } from '../../outputs/text.js';
import { ledgerNamed } from '../../runs/calls.js';
import { HISTORY, readHistory, type History, type PastCell } from '../../sessions/history.js';
import { cellFields, sessionOrRunParameter } from '../schemas.js';
import { defineTool } from '../tool.js';

function cellText({ cell, status, at, code, output, then = [], checkpoint, labels = [] }: PastCell): string {
  const saved = checkpoint ? [', checkpoint', ...labels.map(quoted)].join(' ') : '';
  return [
    `[cell ${cell}: ${status}, ${at}${saved}]`,
    code,
    ...(output ? ['[output]', output] : []),
    ...then.map((mark) => `[${mark}]`),
  ].join('\n');
}

function historyText(
  { cells, text, offset, next_offset: next, total_cells: total }: History,
  searched: boolean,
): string {
  const more = next === undefined ? '' : `; more at offset ${next}`;
  const shown = cells.map(cellText).join('\n\n');
  if (text !== undefined)
    return `${shown}\n[${searched ? 'matching lines, after their offsets' : `output from offset ${offset}`}]\n${endLine(text)}[end${more}]`;
  const earlier = offset > 0 ? '; offset 0 starts at the first' : '';
  return `${endLine(shown)}[${cells.length} of ${total} cells${searched ? ' match' : earlier}${more}]`;
}

export default defineTool({
  name: 'read_history',
  toolset: 'notebook',
  title: 'Read past cells',
  description: ({ maxOutputChars }) =>
    `Shows what a session has run, without running or changing anything. With no cell: cells' code with a short preview of their output, the latest by default. With cell: its code and full output in pages, including what a reply left out. search finds text in either. Use it to pick up earlier work; for a cell that is still running, use wait. A page holds ${maxOutputChars} characters.`,
  annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  input: {
    session: sessionOrRunParameter,
    cell: z.int().min(1).optional().describe('Cell number, from 1. Default: list cells.'),
    search: z
      .string()
      .max(500)
      .optional()
      .describe(
        'Plain text to find, ignoring case, e.g. "warning". Keeps matching cells, or with cell matching lines.',
      ),
    offset: z
      .int()
      .min(0)
      .optional()
      .describe(
        `Cells to skip, or with cell lines to skip (${HISTORY.rowChars} characters count as a line). Pass next_offset to go on.`,
      ),
    limit: z
      .int()
      .min(1)
      .optional()
      .describe(
        `Most cells to return (default ${HISTORY.cells}), or with cell most lines (default ${HISTORY.lines}).`,
      ),
  },
  output: {
    session: cellFields.session,
    total_cells: z.int().describe('How many cells the session has.'),
    cells: z
      .array(
        z.object({
          cell: cellFields.cell,
          status: cellFields.status,
          at: z.string().describe('When it was sent, in UTC.'),
          duration_ms: cellFields.duration_ms.optional(),
          code: z.string().describe('Its code, cut in the middle if long.'),
          output: z
            .string()
            .optional()
            .describe('A preview of its output, or the first matching line after its offset.'),
          checkpoint: z.boolean().optional().describe('True if restore can go back to just after it.'),
          labels: z.array(z.string()).optional().describe('The labels of its checkpoints.'),
          then: z
            .array(z.string())
            .optional()
            .describe('What happened to the kernel after it, such as a reset.'),
        }),
      )
      .describe('The cells, oldest first.'),
    text: z
      .string()
      .optional()
      .describe('With cell: a page of its output, or the matching lines after their offsets.'),
    path: z.string().optional().describe('With cell: the file that holds a long output.'),
    offset: z.int().describe('Where this page starts.'),
    next_offset: z.int().optional().describe('Where the next page starts; absent at the end.'),
  },
  run: async (input, call) => {
    const history = await readHistory(call, ledgerNamed(call, input.session), input);
    return { text: historyText(history, input.search !== undefined), data: history };
  },
});
