import * as z from 'zod';
import { startSaved } from '../../runs/programs/calls.js';
import { runFields } from '../schemas.js';
import { runAnswer } from '../text.js';
import { defineTool } from '../tool.js';
import { programParameters, RUNS_CODE } from './program-fields.js';

export default defineTool({
  name: 'run_saved_program',
  toolset: 'programs',
  title: 'Rerun a saved program',
  description: () =>
    'Runs a program that run_program saved, on new inputs, which must fit its input_schema. Find one with list_programs. Its calls act for real, and its sandbox, limits and reply are those of run_program.',
  annotations: RUNS_CODE,
  input: { program: z.string().describe('Its id, e.g. "prog-1a2b3c4d5e".'), ...programParameters },
  output: runFields,
  run: async (input, call) => runAnswer(await startSaved(call, input)),
});
