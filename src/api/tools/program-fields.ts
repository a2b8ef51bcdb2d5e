import * as z from 'zod';
import { KEY_KEEP_S } from '../../config/settings.js';
import { duration } from '../../util/format.js';
import { waitParameter } from '../schemas.js';

export const anyObject = z.record(z.string(), z.unknown());

export const programParameters = {
  inputs: anyObject
    .optional()
    .describe(
      'JSON object that the program sees as the dict `inputs`, e.g. {"folder": "notes"}. Default {}.',
    ),
  idempotency_key: z
    .string()
    .max(256)
    .optional()
    .describe(
      `Any text up to 256 characters. Repeating it within ${duration(KEY_KEEP_S * 1000)} returns the first outcome and runs nothing.`,
    ),
  wait_s: waitParameter,
};

export const RUNS_CODE = {
  readOnlyHint: false,
  destructiveHint: true,
  idempotentHint: false,
  openWorldHint: true,
};
