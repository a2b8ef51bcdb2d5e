import * as z from 'zod';
import { fail, problems } from '../../replies/errors/index.js';
import { runAnswer } from '../../replies/text.js';
import { programParameters, programsOf, RUNS_CODE, startProgram } from '../common/programs.js';
import { runFields } from '../schemas.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'run_saved_program',
  toolset: 'programs',
  title: 'Rerun a saved program',
  description: () =>
    'Runs a program that run_program saved, on new inputs, which must fit its input_schema. Find one with list_programs. Its calls act for real, and its sandbox, limits and reply are those of run_program.',
  annotations: RUNS_CODE,
  input: { program: z.string().describe('Its id, e.g. "prog-1a2b3c4d5e".'), ...programParameters },
  output: runFields,
  run: async (call, { program, ...request }) => {
    const programs = programsOf(call);
    const saved =
      programs.get(program.trim()) ??
      fail(
        problems.unknownProgram(
          program,
          programs.all().map((each) => each.program),
        ),
      );
    return runAnswer(await startProgram(call, { ...saved, ...request }));
  },
});
