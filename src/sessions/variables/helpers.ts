/** What the kernel's helpers answer (see kernels/kernelmux_kernel). A cell can tamper with them, so it is checked. */
import * as z from 'zod';
import { within } from '../../util/time.js';
import { recordOf, stringOf } from '../../util/values.js';
import type { Kernel } from '../../kernel/types.js';
import { plain } from '../../outputs/screen.js';
import { mainVariables } from './words.js';

export interface Failed {
  failure: string;
}

const optional = <T extends z.ZodType>(type: T) => type.nullish().transform((value) => value ?? undefined);
const text = z.string().transform((value) => plain(value.slice(0, 20_000)).toWellFormed());
const missing = z.array(z.object({ name: text, why: text, cell: optional(z.int()) }));
const summary = {
  shape: optional(z.array(z.int())),
  size_bytes: optional(z.int()),
  preview: optional(text),
  cell: optional(z.int()),
};
const variable = z.object({ name: text, type: text, ...summary });

const ANSWERS = {
  save: z.object({
    variables: z.int(),
    unsaved: missing,
    bytes: z.int(),
    written: z.int(),
    restless: z.boolean(),
    dropped: z.array(z.string()),
  }),
  load: z.union([
    z.object({ damaged: text }),
    z.object({ restored: z.int(), removed: z.array(text), kept: missing, lost: missing }),
  ]),
  first_intact: z.object({ id: optional(z.string()) }),
  list_variables: z.object({ variables: z.array(variable), total: z.int() }),
  inspect: z.object({
    ...summary,
    type: optional(text),
    dtype: optional(text),
    min: optional(text),
    max: optional(text),
    nulls: optional(z.int()),
    columns: optional(z.array(z.object({ name: text, type: text, nulls: z.int() }))),
    head: optional(text),
    signature: optional(text),
    doc: optional(text),
    members: optional(z.array(variable)),
    note: optional(text),
    invalid: optional(text),
    missing: optional(text),
    known: optional(z.array(text)),
  }),
};

export type Answer<Helper extends keyof typeof ANSWERS> = z.infer<(typeof ANSWERS)[Helper]>;

const SUMMARY_MS = 1000;

export function read<Helper extends keyof typeof ANSWERS>(
  helper: Helper,
  answer: unknown,
): Answer<Helper> | Failed {
  if (answer === undefined) return { failure: 'the kernel ended or went out of reach' };
  if (answer === null) return { failure: 'its helper did not load in this kernel' };
  const failure = stringOf(recordOf(answer).failure);
  if (failure) return { failure: text.parse(failure) };
  return (
    (ANSWERS[helper].safeParse(answer).data as Answer<Helper> | undefined) ?? {
      failure: "the kernel's answer made no sense",
    }
  );
}

/** Its main variables in words, of those set before a cell. Undefined if it cannot say soon. */
export async function summaryOf(kernel: Kernel, before = Infinity): Promise<string | undefined> {
  const listing = read('list_variables', await within(SUMMARY_MS, kernel.ask('list_variables', null)));
  if ('failure' in listing) return undefined;
  const earlier = listing.variables.filter(({ cell = 0 }) => cell < before);
  return mainVariables(earlier, listing.total - listing.variables.length + earlier.length);
}
