/** Reads a tool's arguments as clients really send them. */
import type * as z from 'zod';
import { MAX_PATH_CHARS } from '../config/settings.js';
import { fail, problems } from '../replies/errors/index.js';
import { isRecord, listOf, parseJson, recordOf, stringOf } from '../util/values.js';
import { quoted } from '../util/format.js';

const TYPE_NAMES: Record<string, string | undefined> = { record: 'object', int: 'integer' };
/** Resolving a path takes time by the square of its parts. */
const PATHS: readonly string[] = ['path', 'cwd', 'env'];

/** Some clients send every value as a string, and some models send a number for a string. */
function coerced(value: unknown, type: unknown): unknown {
  if (type === 'string' && Array.isArray(value) && value.every(Number.isInteger)) return value.join(',');
  if (type === 'string')
    return typeof value === 'number' || typeof value === 'boolean' ? String(value) : value;
  if (type === 'array' && Array.isArray(value))
    return value.map((each: unknown) => (typeof each === 'number' ? String(each) : each));
  if (typeof value !== 'string') return value;
  // One snippet may itself look like a list, as `[1, 2]` and `[ -f x ]` do.
  if (
    type === 'array' &&
    !(
      Array.isArray(parseJson(value)) &&
      listOf(parseJson(value)).every((each) => typeof each === 'string' || isRecord(each))
    )
  )
    return [value];
  return parseJson(type === 'boolean' ? value.toLowerCase() : value) ?? value;
}

function shown(value: unknown): string {
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  return Array.isArray(value) ? 'a list' : 'an object';
}

function faultOf(issue: z.core.$ZodIssue, value: unknown): string {
  if (value === undefined || value === null) return 'is required';
  if (issue.path.length > 1) return `is not valid at ${issue.path.join('.')}: ${issue.message}`;
  const unit = 'origin' in issue && issue.origin !== 'number' && issue.origin !== 'int' ? ' long' : '';
  switch (issue.code) {
    case 'invalid_type':
      return `must be of type ${TYPE_NAMES[issue.expected] ?? issue.expected}, not ${shown(value)}`;
    case 'too_big':
      return `must be at most ${issue.maximum}${unit}, not ${shown(value)}`;
    case 'too_small':
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}${unit}, not ${shown(value)}`;
    default:
      return `is not valid: ${issue.message}`;
  }
}

export function readArguments<Schema extends z.ZodObject>(
  schema: Schema,
  described: object,
  given: unknown,
): z.infer<Schema> {
  const { properties, required } = recordOf(described);
  const parameters = new Map(
    Object.entries(recordOf(properties)).map(([name, each]) => [name, recordOf(each)]),
  );
  const values: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(recordOf(given))) {
    const parameter = parameters.get(name) ?? fail(problems.unknownParameter(name, [...parameters.keys()]));
    if (PATHS.includes(name) && stringOf(value).length > MAX_PATH_CHARS)
      fail(problems.badArgument(name, 'is too long for a path', stringOf(parameter.description)));
    const unset = (value === null || value === '') && !listOf(required).includes(name);
    if (!unset) values[name] = coerced(value, parameter.type);
  }
  const parsed = schema.safeParse(values);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const name = String(issue?.path[0]);
  fail(
    problems.badArgument(
      name,
      issue ? faultOf(issue, values[name]) : 'is not valid',
      stringOf(parameters.get(name)?.description),
    ),
  );
}
