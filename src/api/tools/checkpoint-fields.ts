import * as z from 'zod';
import { cellFields, controlFields, hint, warning } from '../schemas.js';

const missing = z.array(
  z.object({
    name: z.string().describe("The variable's name."),
    why: z.string().describe('The cause.'),
    cell: z.int().optional().describe('The cell that set it.'),
  }),
);

export const checkpointFields = {
  ok: controlFields.ok,
  session: cellFields.session,
  status: z.enum(['ok', 'running']).describe('running means that the wait passed, and the work goes on.'),
  message: controlFields.message,
  cell: z.int().optional().describe('The cell that the checkpoint came after; 0 for none.'),
  label: z.string().optional().describe("The checkpoint's label."),
  variables: z.int().optional().describe('How many were saved or restored.'),
  bytes: z.int().optional().describe("The checkpoint's size."),
  written_bytes: z.int().optional().describe('How much of it was new on disk.'),
  unsaved: missing.optional().describe('Variables that it does not hold.'),
  removed: z.array(z.string()).optional().describe('Variables that did not exist then.'),
  kept: missing.optional().describe('Variables that it could not give back, left as they are now.'),
  lost: missing.optional().describe('Variables that it could not give back, and whose objects are gone.'),
  warning,
  hint,
};
