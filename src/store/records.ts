/** The journal's format: one JSON object a line, the header first. See docs/persistence.md. */
import type { Confinement } from '../config/confinement.js';
import type { Problem } from '../replies/errors/index.js';
import type { Care } from '../config/settings.js';
import type { OutputEvent } from '../outputs/types.js';
import type { ViewState } from '../outputs/view.js';

export const JOURNAL_FORMAT = 1;

export interface RemoteBinding {
  name: string;
  /** A kernelspec, a kernel's id or a notebook's path. */
  target?: string;
  /** Relative to the server's root. */
  cwd?: string;
}

/** An env as a session is bound to it. */
export interface EnvRecord {
  /** As the caller named it. */
  name: string;
  kind: 'venv' | 'conda' | 'interpreter' | 'managed' | 'remote';
  /** The managed env has neither: it is looked up at each start, and rebuilt if need be. */
  python?: string;
  prefix?: string;
  /** Its folder. It is read at each start, since its variables must not be stored. */
  kernelspec?: string;
  /** For a kernel that our launcher cannot stand in for. */
  program?: string;
  language?: string;
  remote?: RemoteBinding;
}

export interface RemoteHandle {
  name: string;
  url: string;
  kernelspec: string;
  /** A person started it. */
  joined: boolean;
  /** Our helpers are in it. */
  tuned?: boolean;
  /** The version of kernel/protocol.ts that it speaks; 1 if absent. */
  protocol?: number;
  /** Our id at the server, and the kernel's own, which a restart changes. */
  client: string;
  session?: string;
}

/** Something that a kernel lacks, because kernelmux's code could not be loaded into it. */
export interface Limitation {
  /** Without `instrumentation` it is a plain Jupyter kernel, and has none of the others. */
  feature: 'instrumentation' | 'checkpoints' | 'inspection' | 'displays' | 'programs';
  /** What the failed probe or import said. */
  detail: string;
}

export interface KernelRecord {
  t: 'kernel';
  id: string;
  at: number;
  python?: string;
  /** Python if absent. */
  language?: string;
  version: string;
  remote?: RemoteHandle;
  /** It can be inspected and saved. */
  helpers?: boolean;
  care?: Care;
  limitations?: Limitation[];
}

export interface RunRecord {
  lang: string;
  /** Each snippet has an empty folder of its own below `cwd`. */
  scratch: boolean;
  args: string[];
  program?: { description: string; inputSchema?: Record<string, unknown> };
}

export interface Header {
  t: 'session';
  format: number;
  id: string;
  name: string;
  workspace: string;
  cwd: string;
  env: EnvRecord;
  at: number;
  idleS: number;
  /** The pid of the `--ephemeral` server that owns it. */
  ephemeral?: number;
  /** The session whose variables it began with. */
  forkOf?: { id: string; name: string };
  sandbox?: Confinement;
  /** For a session made over HTTP: the folder that was made for it. */
  folder?: string;
  /** Set for a run, whose cells each get a fresh process, and which is kept for `idleS`. */
  run?: RunRecord;
}

export type EndStatus = 'ok' | 'error' | 'timeout' | 'interrupted' | 'skipped' | 'died';

export interface WrittenFile {
  path: string;
  bytes: number;
}

export interface Outcome {
  status: EndStatus;
  durationMs: number;
  error?: Problem;
  files?: WrittenFile[];
  moreFiles?: number;
  /** Of a run's snippet. */
  process?: { exitCode?: number; executable?: string };
  /** Of a program: its `result` as JSON, its calls, and the id that it was saved under. */
  program?: { result?: string; calls: number; saved?: string };
}

export interface CellSpec {
  code: string;
  inputs?: Record<string, unknown>;
  key?: string;
  timeoutS?: number;
  argv?: string[];
  /** For a cell of a notebook that is being run: its place there, and the cells sent with it. */
  batch?: { file: string; index: number; first: number; size: number };
  /** The sender's limits on reply text and on disk, which size what is kept. */
  replyChars: number;
  diskBytes: number;
}

export interface Prompt {
  text: string;
  password: boolean;
}

export interface Snapshot {
  whole: ViewState;
  unread: ViewState | 'whole' | 'none';
  transcriptBytes: number;
  blobs: { next: number; bytes: number };
}

/** `tape` is how far the kernel's output had been journaled when the record was written. */
export type OutputRecord =
  | { t: 'out'; cell: number; event: OutputEvent; tape?: number }
  | { t: 'view'; cell: number; snapshot: Snapshot; tape?: number }
  | { t: 'read'; cell: number; ended?: true }
  | { t: 'unread'; cell: number };

export type StopReason = 'reset' | 'shutdown' | 'died' | 'idle' | 'stopped' | 'hibernated';

/** A variable that a checkpoint could not hold or give back, and the cell that set it. */
export interface Missing {
  name: string;
  why: string;
  cell?: number;
}

export interface Checkpoint {
  id: string;
  /** The cell that it came after; see `sessions/variables/timeline.ts`. */
  after: number;
  at: number;
  label?: string;
  variables: number;
  bytes: number;
  unsaved: Missing[];
  /** A thread or task was at work, so the variables may have changed with no cell. */
  restless?: boolean;
}

/** With no `id`, it loads no variables, and so clears them. */
export interface Loading {
  id?: string;
  after: number;
  /** It follows the loss of a kernel, and nobody asked for it. */
  recovery?: true;
  /** The folder of the session that has the checkpoint, if that is another. */
  source?: string;
}

export type CheckpointRecord =
  | ({ t: 'checkpoint' } & Checkpoint)
  | { t: 'dropped'; ids: string[] }
  | ({ t: 'loading' } & Loading)
  /** `stale` names the cells whose changes a recovery lost. */
  | { t: 'loaded'; at: number; done: boolean; stale?: number[] }
  /** A cell was skipped to say that the variables are stale. */
  | { t: 'warned' };

export type JournalRecord =
  | Header
  | OutputRecord
  | KernelRecord
  | CheckpointRecord
  | { t: 'stop'; at: number; why: StopReason; forNextCell?: string }
  | { t: 'notice'; text: string; damaged?: number }
  /** With no stamp, a write is about to begin. */
  | { t: 'notebook'; file: string; stamp?: string; current?: boolean }
  | { t: 'saved'; file: string; stamp: string }
  | { t: 'told' }
  | ({ t: 'cell'; cell: number; at: number } & CellSpec)
  | { t: 'start'; cell: number; at: number }
  | { t: 'prompt'; cell: number; prompt?: Prompt; tape?: number }
  | ({ t: 'end'; cell: number; at: number; tape?: number } & Outcome);
