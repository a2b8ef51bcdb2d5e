/** A user's notebook or script as a document, and what the jobs on one take and give. */
import type { Problem } from '../../replies/errors/index.js';
import type { Prose } from '../../store/records.js';

export const CELL_TYPES = ['code', 'markdown', 'raw'] as const;
export type CellType = (typeof CELL_TYPES)[number];

/** A cell as its file has it. */
export interface ParsedCell {
  /** Any text, since later versions of nbformat may add types. */
  type: string;
  /** With `\n` for line ends. */
  source: string;
  /** On a script's mark. */
  title?: string;
  tags: string[];
  /** Whether it counts among the code cells. A script's cell does only if it has more than comments. */
  isCode: boolean;
  /** The cell's JSON, in an `.ipynb`. */
  fields?: Record<string, unknown>;
}

export interface DocumentCell extends ParsedCell {
  id: string;
  /** Of its type and source. */
  digest: string;
  /** Its place among the code cells, from 1. */
  codeCell?: number;
}

/** A cell as it is to be written. */
export interface DraftCell {
  id: string;
  /** Its index in the file as it was read. Absent for a new cell. */
  from?: number;
  type: string;
  source: string;
  /** Takes the place of its stored outputs. */
  run?: { count: number; outputs: object[] };
}

export interface ParsedFile {
  cells: ParsedCell[];
  /** In lower case, if the file says. */
  language?: string;
  kernelspec?: string;
  /** It is a notebook that kernelmux wrote. */
  isExport?: boolean;
  /** The file's text with these cells, and as few other bytes changed as can be. */
  withCells(drafts: DraftCell[]): string;
}

export interface Document extends ParsedFile {
  cells: DocumentCell[];
  version: string;
}

/** For each cell that has no id of its own in the file, in order: what it is known by, and its id. */
export type GivenIds = [key: string, id: string][];

export interface FileOptions {
  name: string;
  /** As they were after the last edit. */
  givenIds: GivenIds;
}

/** A job gives this in the place of an error, which would lose its code on the way from a worker. */
export interface Refusal {
  refused: Problem;
  /** The ids of the changed cells that it tells of. */
  named?: string[];
}

export interface RunnableCell {
  /** Its place among the code cells, from 1. */
  index: number;
  code: string;
  /** It is tagged `raises-exception`. */
  mayRaise: boolean;
  above?: Prose[];
  below?: Prose[];
}

export interface Runnable extends Pick<Document, 'language' | 'kernelspec' | 'version'> {
  cells: RunnableCell[];
  /** How many were left out for their `skip-execution` tag. */
  skipped: number;
  /** The first few cells of a type that nbformat 4 lacks, by their places among all cells. */
  unknown: { cell: number; type: string }[];
  unknownCount: number;
  /** How many Markdown and raw cells are too large to keep. */
  proseLeftOut: number;
}

export interface PageRequest {
  cells?: string;
  offset: number;
  /** In characters. */
  room: number;
}

export interface PageCell {
  cell: number;
  id: string;
  type: string;
  code_cell?: number;
  source: string;
  /** Set if the source is too long for one page. */
  part?: number;
  parts?: number;
  title?: string;
  tags?: string[];
  execution_count?: number;
  output?: string;
}

export interface Page extends Pick<Document, 'language' | 'kernelspec' | 'version'> {
  total: number;
  cells: PageCell[];
  nextOffset?: number;
  seen: Seen;
}

/** The cells as a caller was shown them. */
export type Seen = [id: string, stamp: string][];

export interface Edit {
  action: 'replace' | 'insert' | 'delete' | 'move';
  id?: string;
  after?: string;
  type?: CellType;
  source?: string;
}

/** What a cell was seen to read and change when it last ran, by the digest of its code. */
export type Observed = Map<string, { reads: string[]; writes: string[] }>;

export interface EditRequest {
  edits: Edit[];
  version?: string;
  seen: Seen;
  observed: Observed;
  /** For a file that is new. */
  kernelspec: object;
}

export interface Dependent {
  cell: number;
  id: string;
  code_cell: number;
  /** The names by which it depends on an edited cell, or on another of these. */
  reads: string[];
}

export interface Consequences {
  dependents: Dependent[];
  /** The code cells that are edited or depend on those, less any tagged `skip-execution`. */
  due: number[];
  /** They read no variable that they, or later cells, have changed in a session that ran the old file. */
  canRunAlone: boolean;
}

/** A file after a job has changed it. */
export interface Rewritten {
  /** Absent if they are the same. */
  bytes?: Uint8Array;
  version: string;
  before: string;
  givenIds: GivenIds;
}

/** The same, with the bytes in the file that the job was given as `output`. */
export type Written<Result> = Omit<Result, 'bytes'> & { size?: number };

export interface Edited extends Rewritten {
  total: number;
  /** One for each edit. A cell that is gone has no place. */
  edits: { action: Edit['action']; id: string; cell?: number; code_cell?: number }[];
  /** The ids of the cells that lost stored outputs. */
  cleared: string[];
  /** Absent if code was changed whose language is not Python. */
  consequences?: Consequences;
  seen: Seen;
}

export interface OutputsRequest {
  /** The versions that the file may have. */
  versions: string[];
  /** The input is the file, and then the run's output log. */
  fileBytes: number;
  /** Each cell that ran: its number in the session, and its place among the file's code cells. */
  ran: { cell: number; index: number }[];
}
