import * as z from 'zod';
import { WAIT_S } from '../../config/settings.js';
import { fail, problemOf, problems } from '../../replies/errors/index.js';
import { functionText } from '../../replies/listings.js';
import { warnings } from '../../replies/warnings.js';
import { serverNames } from '../../runs/programs/servers.js';
import { Upstream, type FunctionInfo } from '../../runs/programs/upstream.js';
import { within } from '../../util/time.js';
import { anyObject } from '../common/programs.js';
import { warning } from '../schemas.js';
import { fitting, matching } from '../common/lists.js';
import { defineTool } from '../tool.js';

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
  run: async ({ caller }, { query }) => {
    const servers = serverNames(caller);
    const upstream = new Upstream(caller);
    const list = async (name: string): Promise<FunctionInfo[]> =>
      (await within(WAIT_S.initial * 1000, upstream.functionsOf(name))) ??
      fail(problems.upstreamSilent(name, WAIT_S.initial));
    const listings = await Promise.allSettled(servers.map(list));
    await upstream.close();
    const all = listings.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
    const faults = listings.flatMap((each) =>
      each.status === 'rejected' ? problemOf(each.reason).message : [],
    );
    const warning = servers.length === 0 ? warnings.noServers : faults.join(' ') || undefined;
    const matches = matching(all, query, (each) => `${each.name} ${each.description ?? ''}`);
    const functions = fitting(matches, caller.options.maxOutputChars);
    const tally = `[${functions.length} of ${matches.length} matching functions]`;
    return {
      text: [...functions.map(functionText), tally, warning && `[warning: ${warning}]`]
        .filter(Boolean)
        .join('\n'),
      data: { functions, total: matches.length, warning },
    };
  },
});
