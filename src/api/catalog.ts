/** The tools' schemas as JSON Schema: for listing them, and for reading their arguments. */
import type { Tool as Listing } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { packageFile } from '../config/installation.js';
import type { Options } from '../config/settings.js';
import { readJson } from '../util/files.js';
import { isRecord, listOf } from '../util/values.js';
import { readArguments } from './arguments.js';
import { failureFields } from './schemas.js';
import type { Tool } from './tool.js';

export type { Listing };

type Schemas = Pick<Listing, 'inputSchema' | 'outputSchema'>;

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

export class ToolCatalog {
  private schemas: Map<string, Schemas> | undefined;

  listing(tool: Tool, options: Options): Listing {
    const { name, title, annotations } = tool;
    const { inputSchema, outputSchema } = this.schemasOf(tool);
    return {
      name,
      title,
      description: tool.description(options),
      annotations,
      inputSchema,
      ...(options.results === 'structured' && { outputSchema }),
    };
  }

  readInput(tool: Tool, given: unknown): Record<string, unknown> {
    return readArguments(tool.parser, this.schemasOf(tool).inputSchema, given);
  }

  /** The build keeps the listing that it got from this code, since converting the schemas slows a start. */
  private schemasOf({ name, parser, output }: Tool): Schemas {
    this.schemas ??= new Map(
      (listOf(readJson(packageFile('dist', 'tools.json'))) as Listing[]).map((each) => [each.name, each]),
    );
    const schemas = this.schemas.get(name) ?? {
      inputSchema: jsonSchema(parser),
      outputSchema: outputSchemaOf(output),
    };
    this.schemas.set(name, schemas);
    return schemas;
  }
}
