import * as z from 'zod';
import { count, size } from '../../util/format.js';
import { inspect, type Detail, type Inspection } from '../../sessions/variables/inspect.js';
import { kindInWords, type Variable } from '../../sessions/variables/words.js';
import { cellFields, sessionParameter, warning } from '../schemas.js';
import { defineTool } from '../tool.js';

const NOTABLE_BYTES = 10_000;

function line(variable: Variable): string {
  const { name, size_bytes: bytes = 0, cell, preview } = variable;
  const facts = [kindInWords(variable), bytes >= NOTABLE_BYTES && size(bytes), cell && `cell ${cell}`];
  return `${name} (${facts.filter(Boolean).join(', ')})${preview ? `: ${preview}` : ''}`;
}

function detailLines(detail: Detail): (string | undefined)[] {
  const { columns, members, shape = [], dtype, min, max, nulls, signature } = detail;
  const more = (shown: number, total = 0): string | undefined =>
    total > shown ? `  and ${total - shown} more` : undefined;
  const range = [dtype, min && `from ${min} to ${max ?? ''}`, nulls !== undefined && count(nulls, 'NaN')];
  return [
    line((columns ?? signature) ? { ...detail, preview: signature } : detail),
    range.filter(Boolean).join(', '),
    ...(columns?.map(
      (column) =>
        `  ${/^$|^\s|\s$/.test(column.name) ? JSON.stringify(column.name) : column.name}: ${column.type}, ${count(column.nulls, 'null')}`,
    ) ?? []),
    columns && more(columns.length, shape[1]),
    ...(members?.map((member) => `  ${line(member)}`) ?? []),
    members && more(members.length, shape[0]),
    detail.head,
    detail.doc,
    detail.note && `[${detail.note}]`,
  ];
}

function inspectionText({ variables = [], total = 0, variable, warning }: Inspection): string {
  const tally = `[${variables.length < total ? `${variables.length} of ` : ''}${count(total, 'variable')}]`;
  const lines = variable ? detailLines(variable) : [...variables.map(line), tally];
  return [...lines, warning && `[warning: ${warning}]`].filter(Boolean).join('\n');
}

const brief = z.object({
  name: z.string().describe('Its name.'),
  type: z.string().describe('Its class.'),
  shape: z.array(z.int()).optional().describe('Its dimensions, or its length.'),
  size_bytes: z.int().optional().describe('Its memory; an estimate for what holds many objects.'),
  preview: z.string().optional().describe('The start of its value.'),
  cell: z.int().optional().describe('The cell that last set it.'),
});
const column = z.object({
  name: z.string().describe("The column's name."),
  type: z.string().describe('Its type.'),
  nulls: z.int().describe('Its missing values.'),
});

export default defineTool({
  name: 'inspect',
  toolset: 'notebook',
  title: 'Look at variables',
  description: ({ maxOutputChars }) =>
    `Shows a Python session's variables without adding a cell, also while one runs. With no name: each one's type, shape, size, preview and the cell that last set it. With a name: a frame's columns, nulls and first rows, an array's range, a function's signature and doc, or an object's members. It calls no function and consumes no iterator; use execute to compute something. It takes a few seconds and ${maxOutputChars} characters at most.`,
  annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  input: {
    session: sessionParameter,
    name: z
      .string()
      .max(1000)
      .optional()
      .describe(
        'A variable, with attributes and literal indexes if wanted, e.g. "df" or "runs[0].loss". Default: list all.',
      ),
  },
  output: {
    session: cellFields.session,
    variables: z.array(brief).optional().describe('With no name: data first, and the latest of it.'),
    total: z.int().optional().describe('How many there are, which may be more than fit.'),
    variable: brief
      .extend({
        columns: z.array(column).optional().describe("A frame's first columns."),
        head: z.string().optional().describe("A frame's first rows."),
        dtype: z.string().optional().describe("An array's element type."),
        min: z.string().optional().describe("An array's least value."),
        max: z.string().optional().describe("An array's greatest value."),
        nulls: z.int().optional().describe("An array's NaNs."),
        signature: z.string().optional().describe('How it is called.'),
        doc: z.string().optional().describe('Its docstring.'),
        members: z.array(brief).optional().describe('Its first items or attributes.'),
        note: z.string().optional().describe('What was sampled or left out.'),
      })
      .optional()
      .describe('With a name: that value.'),
    warning,
  },
  run: async (input, call) => {
    const inspection = await inspect(call, input);
    return { text: inspectionText(inspection), data: inspection };
  },
});
