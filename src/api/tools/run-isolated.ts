import * as z from 'zod';
import { MAX_TIMEOUT_S, NUMBERS, SNIPPET_TIMEOUT_S } from '../../config/settings.js';
import { duration } from '../../util/format.js';
import { LANGUAGE_NAMES } from '../../envs/languages.js';
import { runIsolated } from '../../runs/calls.js';
import { runFields, waitParameter } from '../schemas.js';
import { runAnswer } from '../text.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'run_isolated',
  toolset: 'runs',
  title: 'Run snippets in fresh processes',
  description: ({ maxSnippets, runKeepS, sandbox }) =>
    `Runs 1 to ${maxSnippets} independent snippets in parallel, each in a fresh process that is ended afterwards, and returns their results in order. Use it for one-off code, parameter sweeps and other languages; use execute when variables should stay. Each starts in an empty folder unless cwd or session names one, and its files are kept for ${duration(runKeepS * 1000)}.
A fresh process is no sandbox: a run is confined only when the reply's sandboxed is true. ${sandbox ? 'This server confines every run to the workspace.' : "Otherwise it has the user's rights, files and network."}
If it outlasts wait_s, the status is "running": pass its run id to wait or interrupt as session. The snippets share one reply's output limit.`,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: {
    codes: z
      .array(z.string())
      .min(1)
      .describe(
        'The snippets, e.g. ["print(1)", "print(2)"]. Python is as in a notebook; the others are whole programs.',
      ),
    lang: z
      .string()
      .optional()
      .describe(`One of ${LANGUAGE_NAMES.join(', ')}, or py, sh, js, ts, c++. Default python.`),
    env: z
      .string()
      .optional()
      .describe('For Python: an env, as in execute. Default: the session\'s, else "default".'),
    args: z
      .array(z.string())
      .optional()
      .describe('Command-line arguments for every snippet, e.g. ["--n", "3"].'),
    cwd: z.string().optional().describe('Folder to run in, absolute or relative to the workspace, e.g. ".".'),
    session: z
      .string()
      .optional()
      .describe('A session whose folder to run in. Its variables are not shared.'),
    timeout_s: z
      .number()
      .positive()
      .max(MAX_TIMEOUT_S)
      .optional()
      .describe(`Seconds each snippet may run, up to ${MAX_TIMEOUT_S}; default ${SNIPPET_TIMEOUT_S}.`),
    wait_s: waitParameter,
    max_workers: z
      .int()
      .min(1)
      .max(NUMBERS.maxSnippets.initial)
      .optional()
      .describe(`Snippets at once, 1 to ${NUMBERS.maxSnippets.initial}. Default: the number of cores.`),
    sandbox: z
      .boolean()
      .optional()
      .describe(
        "true confines it strictly: an empty folder, and no user files, network or environment variables. Default: the server's setting.",
      ),
  },
  output: runFields,
  run: async (input, call) => runAnswer(await runIsolated(call, input)),
});
