import * as z from 'zod';
import { searchFunctions } from '../../runs/programs/calls.js';
import type { FunctionInfo } from '../../runs/programs/upstream.js';
import { warning } from '../schemas.js';
import { defineTool } from '../tool.js';
import { anyObject } from './program-fields.js';

function functionText({
  name,
  description = '',
  input_schema: takes,
  output_schema: gives,
}: FunctionInfo): string {
  return [
    `${name}: ${description}`,
    `  takes: ${JSON.stringify(takes)}`,
    gives && `  returns: ${JSON.stringify(gives)}`,
  ]
    .filter(Boolean)
    .join('\n');
}

export default defineTool({
  name: 'search_functions',
  toolset: 'programs',
  title: 'Find functions for programs',
  description: ({ maxOutputChars }) =>
    `Finds the functions of other MCP servers that run_program may call, with their schemas. Use it before writing a program. It asks each configured server for its list, calls none of them, and returns the best matches that fit in ${maxOutputChars} characters.`,
  annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: true },
  input: {
    query: z
      .string()
      .max(500)
      .describe('Words to look for in names and descriptions, e.g. "read file"; "*" for all.'),
  },
  output: {
    functions: z
      .array(
        z.object({
          name: z.string().describe('What to pass to call_tool.'),
          description: z.string().optional().describe('What it does.'),
          input_schema: anyObject.describe('Its arguments.'),
          output_schema: anyObject.optional().describe('Its structured result.'),
        }),
      )
      .describe('The best matches first.'),
    total: z.int().describe('How many match.'),
    warning,
  },
  run: async ({ query }, call) => {
    const data = await searchFunctions(call, query);
    const tally = `[${data.functions.length} of ${data.total} matching functions]`;
    return {
      text: [...data.functions.map(functionText), tally, data.warning && `[warning: ${data.warning}]`]
        .filter(Boolean)
        .join('\n'),
      data,
    };
  },
});
