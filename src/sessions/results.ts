/** What callers get back. Field names are the ones on the wire. */
import type { Problem } from '../replies/errors/index.js';
import type { Picture } from '../render/images.js';
import type { EndStatus, WrittenFile } from '../store/records.js';

export type CellStatus = EndStatus | 'running' | 'queued' | 'input_required';

export interface Output {
  type: 'stdout' | 'stderr' | 'result' | 'display';
  text: string;
  mime?: string;
  path?: string;
  /** Set when it is another cell's. */
  cell?: number;
}

export interface CellResult {
  session: string;
  env: string;
  cell: number;
  status: CellStatus;
  duration_ms: number;
  outputs: Output[];
  error?: Problem;
  warning?: string;
  hint?: string;
  prompt?: string;
  secret?: boolean;
  truncated?: { omitted_chars: number; path: string };
  files?: WrittenFile[];
  more_files?: number;
  /** For a cell of a notebook that is being run. */
  source?: { path: string; code_cell: number };
}

export interface CellReply {
  result: CellResult;
  pictures: Picture[];
}

export function isFailure(status: CellStatus): boolean {
  return !['ok', 'running', 'queued', 'input_required'].includes(status);
}

export interface ControlResult {
  ok: true;
  session: string;
  /** What was done, in words. */
  message: string;
  cell?: number;
  status?: CellStatus;
  dropped?: number[];
  notebook?: string;
  warning?: string;
  hint?: string;
}

export interface SessionInfo {
  name: string;
  env: string;
  python?: string;
  language?: string;
  version?: string;
  status: 'starting' | 'idle' | 'busy' | 'input_required' | 'hibernated' | 'stopped';
  uptime_s: number;
  exec_count: number;
  pid?: number;
  memory_bytes?: number;
  cwd: string;
  sandboxed?: boolean;
  notebook: string;
}

/** What the command line is told of the supervisor. */
export interface Overview {
  pid: number;
  version: string;
  sessions: (SessionInfo & { workspace: string })[];
}
