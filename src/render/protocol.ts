/** What passes between the pool and a worker process. */
import type * as Documents from '../notebooks/document/types.js';
import type { Drawn, Library } from './charts/types.js';
import type { Comparison, Mismatch } from './compare.js';
import type { JobOutcome } from './failure.js';
import type { Picture, Room } from './images.js';
import type { Sized } from './pieces.js';
import type { Markup, MarkupKind } from './report-markup.js';

/** A display as text. */
export interface Preview {
  text: string;
  /** The text covers only the display's start. */
  isCut?: boolean;
  /** The `chart` job can draw it. */
  isChart?: boolean;
  /** The notes, which are in the text too, say how it differs from what a browser shows. */
  picture?: { bytes: Uint8Array; notes: string[] };
  /** A page that shows it, where the display's own HTML would not. */
  page?: string;
}

export interface SessionQuery {
  home: string;
  workspace?: string;
  name?: string;
  search?: string;
  /** Which sessions to look at. */
  live: boolean;
  ended: boolean;
  /** Only so many of the latest ended ones need `about`, which costs most. */
  shown?: number;
}

export interface SessionMatch {
  /** Absent for the session's name. */
  cell?: number;
  text: string;
}

export interface FoundSession {
  id: string;
  match?: SessionMatch;
  /** The supervisor knows this much of a live one. */
  ended?: {
    header: unknown;
    summary: { lastActive: number; cells: number } & Partial<
      Record<'about' | 'notebook' | 'python' | 'language' | 'version', string>
    >;
  };
}

type DocumentJob<Request, Result> = (
  input: Buffer,
  options: Documents.FileOptions & Request,
) => Promise<Result | Documents.Refusal>;

type RewriteJob<Request, Result> = DocumentJob<Request & { output: string }, Documents.Written<Result>>;

/** Each takes bytes and options, and touches no file outside the home. */
export interface Jobs {
  text(input: Buffer): Preview;
  html(input: Buffer): Promise<Preview>;
  plotly(input: Buffer): Preview;
  vega(input: Buffer): Promise<Preview>;
  script(input: Buffer): Promise<Preview>;
  chart(input: Buffer, kind: Library | 'html'): Promise<Drawn>;
  notebook: DocumentJob<{ cells?: string }, Documents.Runnable>;
  notebookPage: DocumentJob<Documents.PageRequest, Documents.Page>;
  notebookEdit: RewriteJob<Documents.EditRequest, Documents.Edited>;
  notebookOutputs: RewriteJob<Documents.OutputsRequest, Documents.Rewritten>;
  sessions(input: Buffer, query: SessionQuery): Promise<FoundSession[]>;
  markup(input: Buffer, options: { pieces: Sized<MarkupKind>[]; language: string }): Promise<Markup[]>;
  compare(input: Buffer, options: Comparison): Promise<Mismatch | undefined>;
  image(input: Buffer, room: Room): Promise<Picture | undefined>;
}

export type JobName = keyof Jobs;
export type OptionsOf<Name extends JobName> = Parameters<Jobs[Name]>[1];
export type ResultOf<Name extends JobName> = Awaited<ReturnType<Jobs[Name]>>;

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
