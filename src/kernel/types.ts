import type { RawOutput } from '../outputs/types.js';
import type { Prompt } from '../store/records.js';

export interface ExecuteRequest {
  /** Comes back with every event that the request causes, under any later supervisor too. */
  id: string;
  cell: number;
  code: string;
  inputs?: Record<string, unknown>;
  /** The characters that a table may take. */
  room: number;
}

export interface Failure {
  name: string;
  value: string;
  traceback: string;
}

export interface Exit {
  code?: number;
  signal?: string;
  peakBytes?: number;
  /** Set when the keeper ended it: `asked`, `idle`, `abandoned` or `signal`. */
  reason?: string;
  /** The Python stack at a fatal signal, innermost frame first. */
  crash?: string;
}

export type KernelEvent =
  | { type: 'busy'; request: string }
  | { type: 'output'; request: string; output: RawOutput }
  | { type: 'prompt'; request: string; prompt: Prompt }
  | { type: 'done'; request: string; failure?: Failure; ranMs?: number }
  /** Some output was sent while nobody listened, and is gone. */
  | { type: 'missed' }
  /** An adopted kernel has finished all that earlier supervisors sent it. */
  | { type: 'settled' }
  | { type: 'exit'; exit: Exit };

export type KernelListener = (event: KernelEvent) => void;

export interface KernelInfo {
  id: string;
  pid: number;
  python: string;
  version: string;
  startedAt: number;
}

/** One running kernel. Nothing here waits on the kernel's goodwill. */
export interface Kernel {
  readonly info: KernelInfo;
  /** How far its output has been passed on; an adopting supervisor goes on from there. */
  readonly position: number;
  /** Lets it outlive this process. */
  release(): void;
  /** Whether it ever took this cell up, asked when the cell's end was not heard. */
  hasBegun(cell: number): boolean;
  execute(request: ExecuteRequest): void;
  answer(value: string): void;
  interrupt(): void;
  /** Ends it and its descendants. The listener gets `exit` before this resolves. */
  stop(): Promise<void>;
  memoryBytes(): Promise<number | undefined>;
}

export interface Adopted {
  kernel: Kernel;
  /** Starts its events: output from `position` on, and the end of the `request` that was running. */
  resume(position: number, request: string | undefined): Promise<void>;
}
