/**
 * The library's types that derive from the server's declarations.
 *
 * The build writes these two out in full (scripts/declarations.js), so that a user's compiler
 * needs neither zod nor the server's types. No other public type may import from outside this folder.
 */
import type { ToolInput, ToolName, ToolResult } from '../api/tools/index.js';
import type { Limits, Options, SWITCHES, TEXTS } from '../config/settings.js';

type CamelCase<Name extends string> = Name extends `${infer First}_${infer Rest}`
  ? `${First}${Capitalize<CamelCase<Rest>>}`
  : Name;

export type Methods = {
  [Name in ToolName as CamelCase<Name>]: { input: ToolInput<Name>; result: ToolResult<Name> };
};

/** The options of the command line, in camel case. */
export type ConnectOptions = Partial<
  Pick<Options, keyof typeof TEXTS> & Record<keyof typeof SWITCHES, boolean> & Limits
>;
