import * as z from 'zod';
import { size } from '../../util/format.js';
import { uploadFiles } from '../../files/calls.js';
import { controlFields } from '../schemas.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'upload_files',
  toolset: 'files',
  title: 'Put files in a session',
  description: ({ maxInlineFileBytes }) =>
    `Writes files into a session's folder, where its cells find them by name, and creates the session if need be. A file of the same name is replaced. Use it for data that you hold; a small value fits better in execute's inputs. Each file may have ${size(maxInlineFileBytes)}.`,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: {
    session: z.string().describe("The session's name, or a run's id."),
    files: z
      .array(
        z.strictObject({
          name: z.string().min(1).describe('Its path inside the folder, e.g. "data/sales.csv".'),
          text: z.string().optional().describe('Its content, saved as UTF-8.'),
          base64: z.string().optional().describe('Its bytes, in place of text.'),
        }),
      )
      .min(1)
      .max(100)
      .describe('1 to 100 files, e.g. [{"name": "a.csv", "text": "x,y\\n1,2"}].'),
    env: z.string().optional().describe('Env for a new session, as in execute.'),
  },
  output: {
    ok: controlFields.ok,
    session: controlFields.session,
    files: z
      .array(
        z.object({
          name: z.string().describe('Its path inside the folder.'),
          bytes: z.int().describe('Its size.'),
          replaced: z.boolean().describe('Whether a file had that name.'),
        }),
      )
      .describe('What was written.'),
  },
  run: async (input, call) => {
    const data = await uploadFiles(call, input);
    const lines = data.files.map(
      ({ name, bytes, replaced }) => `${replaced ? 'Replaced' : 'Wrote'} ${name} (${size(bytes)})`,
    );
    return { text: lines.join('\n'), data };
  },
});
