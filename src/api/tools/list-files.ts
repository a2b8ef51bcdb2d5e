import * as z from 'zod';
import { size } from '../../util/format.js';
import { listFiles, type Listing } from '../../files/calls.js';
import { cellFields, sessionOrRunParameter } from '../schemas.js';
import { defineTool } from '../tool.js';

function line({ name, type, bytes = 0, modified, mime }: Listing['files'][number]): string {
  const facts = [type === 'link' && 'link', mime && `${size(bytes)}, ${mime}`, modified]
    .filter(Boolean)
    .join(', ');
  return `${name}${type === 'folder' ? '/' : ''}${facts && ` (${facts})`}`;
}

export default defineTool({
  name: 'list_files',
  toolset: 'files',
  title: "List a session's files",
  description: ({ maxOutputChars }) =>
    `Lists one level of a session's or a run's folder, by name. Use it to find what to pass to download_file. It changes nothing, answers while cells run, and returns up to ${maxOutputChars} characters.`,
  annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  input: {
    session: sessionOrRunParameter,
    path: z.string().optional().describe('A folder inside it, e.g. "out". Default: its top.'),
    detail: z.boolean().optional().describe('true adds sizes, types and times. Default false.'),
    offset: z.int().min(0).optional().describe('Entries to skip. Default 0.'),
  },
  output: {
    session: cellFields.session,
    files: z
      .array(
        z.object({
          name: z.string().describe("Its path inside the session's folder."),
          type: z.enum(['file', 'folder', 'link']).describe('What it is.'),
          bytes: z.int().optional().describe('Its size.'),
          modified: z.string().optional().describe('When it last changed, in UTC.'),
          mime: z.string().optional().describe('Its type, by its name.'),
        }),
      )
      .describe('The entries.'),
    total: z.int().describe('How many there are, which may be more than fit.'),
  },
  run: async (input, call) => {
    const data = await listFiles(call, input);
    const next = (input.offset ?? 0) + data.files.length;
    return {
      text: [
        ...data.files.map(line),
        `[${data.files.length} of ${data.total} entries${next < data.total ? `; more at offset ${next}` : ''}]`,
      ].join('\n'),
      data,
    };
  },
});
