/** The facts of a kernel's end: where it crashed, and what becomes of its variables. */
import type { Exit } from '../kernel/types.js';
import { checkpointsLeadingTo, finishedSince } from './checkpoints/timeline.js';
import type { Loss, StackFrame } from './events.js';
import type { SessionState } from './state.js';

const FRAME = /^ {2}File "(.+)", line (\d+) in (.+)$/gm;
const MACHINERY = /[/\\](IPython|ipykernel|kernelmux_kernel)[/\\]/;
const MAX_FRAMES = 12;

/** `dying` is a cell that ends with the kernel, and so is not counted as finished. */
export function lossOf({ kernel, timeline }: SessionState, dying?: number): Loss {
  const [checkpoint] = checkpointsLeadingTo(timeline, timeline.now);
  if (!checkpoint) return { kind: 'total', cells: kernel?.cells };
  return {
    kind: 'partial',
    after: checkpoint.after,
    unsaved: checkpoint.unsaved.map(({ name }) => name),
    since: finishedSince(timeline, checkpoint.after).filter((cell) => cell !== dying),
  };
}

/** The user's frames in a report of Python's `faulthandler`, the outermost first. */
export function stackOf(report: string): StackFrame[] {
  const frames: StackFrame[] = [];
  for (const [, file = '', line, name = ''] of report.matchAll(FRAME)) {
    if (MACHINERY.test(file) || frames.length === MAX_FRAMES) break;
    const cell = Number(/^<ipython-input-(\d+)-/.exec(file)?.[1]) || undefined;
    frames.unshift({ file, line: Number(line), name, cell });
  }
  return frames;
}

/** False only for a kernel that is known to have crashed or exited by itself. */
export function wasKilled({ code, signal }: Exit): boolean {
  return signal === undefined ? code === undefined : /^SIG(KILL|TERM|HUP)$/.test(signal);
}

export function crashedWhileSaving(report: string): boolean {
  return /kernelmux_kernel.checkpoint/.test(report);
}
