import * as z from 'zod';
import { runAnswer } from '../../replies/text.js';
import { anyObject, programParameters, RUNS_CODE, startProgram } from '../common/programs.js';
import { runFields } from '../schemas.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'run_program',
  toolset: 'programs',
  title: 'Run a program that calls tools',
  description: ({ maxProgramCalls, programTimeoutS }) =>
    `Runs a Python script in place of a chain of tool calls, so that only its answer comes back. It reads the dict inputs, assigns JSON data to result, and may use top-level \`await call_tool("server.function", {...})\` on the functions that search_functions finds; asyncio.gather runs several at once. A call returns the function's structured result, else its text, and raises ToolError if it fails.
The script is sandboxed, with no files or network, but its calls act for real. For data analysis use execute. One that succeeds is saved for run_saved_program. If it outlasts wait_s, pass its run id to wait as session. Limits: ${maxProgramCalls} calls and ${programTimeoutS} s.`,
  annotations: RUNS_CODE,
  input: {
    code: z
      .string()
      .describe(
        'The script, e.g. \'result = await call_tool("files.list_directory", {"path": inputs["folder"]})\'.',
      ),
    description: z
      .string()
      .min(1)
      .max(2000)
      .describe('What it does, in up to 2000 characters; list_programs searches this.'),
    input_schema: anyObject
      .optional()
      .describe('JSON Schema that inputs must fit, now and when it is rerun.'),
    ...programParameters,
  },
  output: runFields,
  run: async (call, request) => runAnswer(await startProgram(call, request)),
});
