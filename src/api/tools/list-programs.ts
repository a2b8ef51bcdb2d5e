import * as z from 'zod';
import { anyObject, programsOf } from '../common/programs.js';
import { fitting, matching } from '../common/lists.js';
import { defineTool } from '../tool.js';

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
  run: (call, { query }) => {
    const all = programsOf(call)
      .all()
      .map(({ program, description, input_schema, saved_at }) => ({
        program,
        description,
        input_schema,
        saved_at,
      }));
    const matches = matching(all, query, (each) => `${each.program} ${each.description}`);
    const programs = fitting(matches, call.caller.options.maxOutputChars);
    const lines = programs.map(
      ({ program, description, input_schema: schema }) =>
        `${program}: ${description}${schema ? `\n  inputs: ${JSON.stringify(schema)}` : ''}`,
    );
    return {
      text: [...lines, `[${lines.length} of ${matches.length} matching programs]`].join('\n'),
      data: { programs, total: matches.length },
    };
  },
});
