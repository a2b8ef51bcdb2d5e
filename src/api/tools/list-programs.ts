import * as z from 'zod';
import { listPrograms } from '../../runs/programs/calls.js';
import { defineTool } from '../tool.js';
import { anyObject } from './program-fields.js';

export default defineTool({
  name: 'list_programs',
  toolset: 'programs',
  title: 'Find saved programs',
  description: ({ maxOutputChars }) =>
    `Finds this workspace's saved programs by their descriptions. Look here before writing one with run_program, and rerun one with run_saved_program. It changes nothing, and returns the best matches that fit in ${maxOutputChars} characters.`,
  annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  input: {
    query: z
      .string()
      .max(500)
      .optional()
      .describe('Words to look for, e.g. "count lines". Default: all, the latest first.'),
  },
  output: {
    programs: z
      .array(
        z.object({
          program: z.string().describe('Its id.'),
          description: z.string().describe('What it does.'),
          input_schema: anyObject.optional().describe('What its inputs must fit.'),
          saved_at: z.string().describe('When it last succeeded, in UTC.'),
        }),
      )
      .describe('The best matches first.'),
    total: z.int().describe('How many match.'),
  },
  run: ({ query }, call) => {
    const data = listPrograms(call, query);
    const lines = data.programs.map(
      ({ program, description, input_schema: schema }) =>
        `${program}: ${description}${schema ? `\n  inputs: ${JSON.stringify(schema)}` : ''}`,
    );
    return Promise.resolve({
      text: [...lines, `[${lines.length} of ${data.total} matching programs]`].join('\n'),
      data,
    });
  },
});
