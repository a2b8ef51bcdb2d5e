import type { Caller } from '../config/caller.js';
import type { Problem } from '../replies/errors/index.js';
import type { RawOutput } from '../outputs/types.js';
import type { Header, KernelRecord, Prompt, StopReason } from '../store/records.js';

export interface StartRequest {
  header: Header;
  caller: Caller;
  signal: AbortSignal;
  /** The cell that it is wanted for, if that is known. */
  firstCode?: string;
  report: (step: string) => void;
}

export interface ExecuteRequest {
  /** Comes back with every event that the request causes, under any later supervisor too. */
  id: string;
  cell: number;
  code: string;
  inputs?: Record<string, unknown>;
  /** The characters that a table may take. */
  room: number;
  /** For a run: `sys.argv`. */
  argv?: string[];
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
  /** Set when the keeper ended it: `asked`, `idle`, `abandoned`, `signal`, or a sandbox's cap on `memory` or `processes`. */
  reason?: string;
  /** The Python stack at a fatal signal, innermost frame first. */
  crash?: string;
  /** The end of what it wrote outside the Jupyter protocol. */
  printed?: string;
  /** For a remote kernel: what its server says became of it. */
  how?: string;
  /** Why a kernel that was told to stop may not have. */
  leftRunning?: string;
}

export type KernelEvent =
  | { type: 'busy'; request: string }
  | { type: 'output'; request: string; output: RawOutput }
  | { type: 'prompt'; request: string; prompt: Prompt }
  | { type: 'done'; request: string; failure?: Failure; ranMs?: number }
  /** The request could not be sent. */
  | { type: 'refused'; request: string; problem: Problem }
  /** The kernel has got past the request, but its end was never heard. */
  | { type: 'settled'; request: string }
  /** Some output was sent while nobody listened, and is gone. */
  | { type: 'missed'; perhaps?: true }
  | { type: 'exit'; exit: Exit };

export type KernelListener = (event: KernelEvent) => void;

export interface KernelInfo extends Omit<KernelRecord, 't' | 'at'> {
  language: string;
  pid?: number;
  startedAt: number;
}

/** One running kernel, local or remote. Nothing here waits on the kernel's goodwill. */
export interface Kernel {
  readonly info: KernelInfo;
  /** How far its output has been passed on; an adopting supervisor goes on from there. */
  readonly position: number;
  /** Why it is out of reach for now, if it is. */
  readonly trouble?: string;
  /** Offers it what a client knows, such as a token. */
  meet?(caller: Caller): void;
  /** Lets it outlive this process. */
  release(): void;
  /** Whether it may have taken this cell up, asked when the cell's end was not heard. */
  hasBegun(cell: number): boolean;
  execute(request: ExecuteRequest): void;
  answer(value: string): void;
  interrupt(): void;
  /** It is a Python kernel with our helpers in it. */
  readonly hasHelpers: boolean;
  /**
   * Calls a helper: at once, or `inTurn` as a cell is run. Null if it has none of that name, and
   * undefined if it ends or goes out of reach first.
   */
  ask(helper: string, argument: unknown, inTurn?: boolean): Promise<unknown>;
  /** Ends it as a crash would. */
  kill?(): void;
  /** Ends it and its descendants. The listener gets `exit` before this resolves. */
  stop(why: StopReason): Promise<void>;
  memoryBytes(): Promise<number | undefined>;
}

export interface Adopted {
  kernel: Kernel;
  /** Starts its events: output from `position` on, and the end of the `request` that was running. */
  resume(position: number, request: string | undefined): Promise<void>;
}
