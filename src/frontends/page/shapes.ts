/** What the page is told. */
import type { Problem } from '../../replies/errors/index.js';
import type { Entry } from '../../outputs/types.js';
import type { CellStatus, SessionInfo } from '../../sessions/results.js';
import type { Prompt } from '../../store/records.js';

export interface SessionRow extends SessionInfo {
  id: string;
  workspace: string;
}

export interface CellView {
  number: number;
  code: string;
  status: CellStatus;
  startedAt?: number;
  durationMs?: number;
  entries: Entry[];
  /** Unless it is an exception, which is among the entries. */
  error?: Problem;
  prompt?: Prompt;
  marks: string[];
}

export interface CheckpointView {
  id: string;
  cell: number;
  label?: string;
  at: number;
  variables: number;
  bytes: number;
}

export interface NotebookView {
  /** To send back as `since`. */
  revision: string;
  total: number;
  from: number;
  /** Those of the range that have changed. */
  cells: CellView[];
  checkpoints: CheckpointView[];
  /** The change that a bare restore would undo. */
  undo?: string;
}
