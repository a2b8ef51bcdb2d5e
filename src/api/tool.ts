/** A tool is a declaration and a thin handler. */
import type { Tool as Listing } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { readJson } from '../util/files.js';
import { packageFile } from '../config/installation.js';
import type { Options, Toolset } from '../config/settings.js';
import { isRecord, listOf } from '../util/values.js';
import type { Picture } from '../render/images.js';
import type { RunCall as Call } from '../runs/calls.js';
import { readArguments } from './arguments.js';
import { failureFields } from './schemas.js';

/** Both the text and the data tell the whole story: clients show the model one or the other. */
export interface Answer<Data> {
  text: string;
  data: Data;
  pictures?: Picture[];
  isError?: boolean;
}

interface Declaration<Name extends string, Input extends z.ZodRawShape, Output extends z.ZodRawShape> {
  name: Name;
  toolset: Toolset;
  title: string;
  description: (options: Options) => string;
  annotations: Record<'readOnlyHint' | 'destructiveHint' | 'idempotentHint' | 'openWorldHint', boolean>;
  input: Input;
  output: Output;
  run: (input: z.infer<z.ZodObject<Input>>, call: Call) => Promise<Answer<z.infer<z.ZodObject<Output>>>>;
}

export interface Tool<
  Name extends string = string,
  Input extends z.ZodRawShape = z.ZodRawShape,
  Output extends z.ZodRawShape = z.ZodRawShape,
> {
  name: Name;
  toolset: Toolset;
  input: Input;
  output: Output;
  listing(options: Options): Listing;
  call(given: unknown, call: Call): Promise<Answer<object>>;
}

/** Keywords that say nothing here, and that some clients refuse. */
function pruned(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(pruned);
  if (!isRecord(schema)) return schema;
  const idle = ([key, value]: [string, unknown]): boolean =>
    key === '$schema' ||
    key === 'propertyNames' ||
    (typeof value === 'number' && Math.abs(value) === Number.MAX_SAFE_INTEGER);
  const open = isRecord(schema.additionalProperties) && Object.keys(schema.additionalProperties).length === 0;
  const entries = Object.entries(open ? { ...schema, additionalProperties: true } : schema);
  return Object.fromEntries(
    entries.filter((entry) => !idle(entry)).map(([key, value]) => [key, pruned(value)]),
  );
}

/** `input` leaves objects open, so that a later version can add fields to a result. */
function jsonSchema(schema: z.ZodObject): Listing['inputSchema'] {
  return pruned(z.toJSONSchema(schema, { io: 'input' })) as Listing['inputSchema'];
}

/** Clients check errors against it too, so no field is required. */
function outputSchemaOf(fields: z.ZodRawShape): Listing['inputSchema'] {
  return { ...jsonSchema(z.object({ ...failureFields, ...fields })), required: undefined };
}

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

/** The build keeps the listing that it got from this code, since converting the schemas slows a start. */
const prebuilt = once(() => listOf(readJson(packageFile('dist', 'tools.json'))) as Listing[]);

export function defineTool<Name extends string, Input extends z.ZodRawShape, Output extends z.ZodRawShape>(
  tool: Declaration<Name, Input, Output>,
): Tool<Name, Input, Output> {
  const { name, toolset, title, annotations } = tool;
  const input = z.strictObject(tool.input);
  const kept = (): Listing | undefined => prebuilt().find((each) => each.name === name);
  const inputSchema = once(() => kept()?.inputSchema ?? jsonSchema(input));
  const outputSchema = once(() => kept()?.outputSchema ?? outputSchemaOf(tool.output));
  return {
    name,
    toolset,
    input: tool.input,
    output: tool.output,
    listing: (options) => ({
      name,
      title,
      description: tool.description(options),
      annotations,
      inputSchema: inputSchema(),
      ...(options.results === 'structured' && { outputSchema: outputSchema() }),
    }),
    call: async (given, call) => tool.run(readArguments(input, inputSchema(), given), call),
  };
}
