/** What passes between the pool and a worker process. */
import type { JobOutcome } from './failure.js';
import type { JOBS } from './jobs.js';

export type JobName = keyof typeof JOBS;
export type OptionsOf<Name extends JobName> = Parameters<(typeof JOBS)[Name]>[1];
export type ResultOf<Name extends JobName> = Awaited<ReturnType<(typeof JOBS)[Name]>>;

export interface JobLimits {
  /** Of processor time, so that a busy machine does not fail a job. */
  seconds: number;
  /** Of resident memory, which counts what native code allocates too. */
  bytes: number;
}

/** A job is a `begin`, any number of `chunk`s of its input, and a `run`. */
export type ToWorker =
  | { type: 'begin'; limits: JobLimits }
  | { type: 'chunk'; bytes: Uint8Array }
  | { type: 'run'; name: JobName; options: unknown };

export type FromWorker =
  { type: 'ready' } | { type: 'done'; outcome: JobOutcome<unknown>; residentBytes: number };

/** A worker writes one of these to its standard output before it ends itself for passing a limit. */
export const OVER = { time: 'over-time', memory: 'over-memory' };
