/** How a job can end. */

export type JobFailure =
  | { kind: 'time'; seconds: number }
  | { kind: 'memory'; bytes: number }
  | { kind: 'crash' }
  /** The job threw. */
  | { kind: 'invalid'; detail: string }
  /** It was never tried: no worker could start, or its input could not be read. */
  | { kind: 'unavailable'; detail: string };

export type JobOutcome<Result> = { result: Result } | { failure: JobFailure };

export function detailOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.split('\n', 1).join('').slice(0, 300).toWellFormed();
}
