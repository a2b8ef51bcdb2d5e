import * as z from 'zod';
import { size } from '../../util/format.js';
import { downloadFile, MOST_PAGE_BYTES } from '../../files/calls.js';
import { endLine } from '../../outputs/text.js';
import { cellFields, sessionOrRunParameter } from '../schemas.js';
import { defineTool } from '../tool.js';

export default defineTool({
  name: 'download_file',
  toolset: 'files',
  title: 'Read a file of a session',
  description: () =>
    "Returns a file from a session's or a run's folder: an image as an image, UTF-8 as text, and anything else as base64. A large file comes in pages; to hand it to a person, give them its url or path and do not page through it. To analyse a file, use execute. It changes nothing.",
  annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  input: {
    session: sessionOrRunParameter,
    path: z.string().describe('Its path inside the folder, e.g. "out/plot.png".'),
    offset: z.int().min(0).optional().describe('Bytes to skip. Pass next_offset to go on.'),
    limit: z
      .int()
      .min(1)
      .max(MOST_PAGE_BYTES)
      .optional()
      .describe(`Most bytes to return, up to ${MOST_PAGE_BYTES}. Default: what a cell's reply holds.`),
    base64: z
      .boolean()
      .optional()
      .describe('true gives the exact bytes of any file, an image too. Default false.'),
  },
  output: {
    session: cellFields.session,
    name: z.string().describe('Its path inside the folder.'),
    bytes: z.int().describe('The size of the whole file.'),
    mime: z.string().describe('Its type, by its name.'),
    path: z.string().optional().describe('Where it is on this machine.'),
    url: z.string().optional().describe('Over HTTP: where the same token downloads all of it.'),
    text: z.string().optional().describe('This page, if it is text.'),
    base64: z.string().optional().describe('This page, if it is not.'),
    offset: z.int().describe('Where this page starts.'),
    next_offset: z.int().optional().describe('Where the next page starts; absent at the end.'),
  },
  run: async (input, call) => {
    const { download, pictures } = await downloadFile(call, input);
    const { name, bytes, text, base64, next_offset: next, url, path } = download;
    const facts = [
      name,
      size(bytes),
      base64 !== undefined && 'as base64',
      next !== undefined && `more at offset ${next}`,
      url ?? path,
    ];
    return {
      text: `${endLine(text ?? base64 ?? '')}[${facts.filter(Boolean).join(', ')}]`,
      data: download,
      pictures,
    };
  },
});
