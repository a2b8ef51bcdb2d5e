import { fail, problems } from '../../replies/errors/index.js';
import type { Hello } from '../../relay/handshake.js';
import type { Machine } from '../../config/platform.js';
import type { Options } from '../../config/settings.js';

export interface Context {
  options: Options;
  machine: Machine;
  hello: Hello;
  args: string[];
  flags: Record<string, unknown>;
  json: boolean;
}

export interface Report {
  text: string;
  /** What `--json` prints. */
  data: unknown;
  exitCode?: number;
}

export interface Command {
  /** Its arguments; optional ones are in square brackets. */
  usage: string;
  help: string;
  flags?: Record<string, { value?: string; help: string }>;
  run(context: Context): Promise<Report> | Report;
}

/** Rows with their columns lined up. */
export function table(rows: string[][]): string {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

export function wholeNumber(
  flags: Context['flags'],
  name: string,
  initial: number,
  least: number,
  most = Infinity,
): number {
  const value = Number(flags[name] ?? initial);
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  fail(
    problems.badOption(
      `--${name}`,
      `must be a whole number ${most === Infinity ? `of at least ${least}` : `from ${least} to ${most}`}`,
    ),
  );
}
