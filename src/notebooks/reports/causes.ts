/** The likely reason why a cell's replay differs from what the session showed. */
import type { Stamps } from '../../kernel/effects.js';
import type { Mismatch } from '../../render/compare.js';
import type { Cause } from '../../replies/report.js';
import type { SliceStep } from '../../sessions/lineage/index.js';
import { filesRead, filesWritten, sideEffectsOf } from '../../sessions/lineage/step.js';
import type { Cell } from '../../sessions/state.js';

export const CLOCK =
  /\b(time(_ns)?|perf_counter(_ns)?|monotonic|process_time|default_timer|timeit|now|utcnow|today|ctime|localtime|gmtime)\(|\btime\.strftime\(|%time|["']now["']|\bSys\.Date\(|\bnew Date\(\)|\$\(date\b/;
/** Sources of chance that have no state for lineage to follow. */
const ENTROPY =
  /\b(default_rng|RandomState|Random|SystemRandom|uuid[14]|urandom|Math\.random|mkdtemp|getpid)\(\s*\)|\burandom\(|\bsecrets\.\w|\$RANDOM\b/;

/** A step, and its cell in the replay. */
export interface Replayed {
  step: SliceStep;
  cell: Cell;
}

/** `behind` are the cell and those that it depends on, in order. `disk` has the files as the replay found them. */
export function causeOf(own: Replayed, behind: Replayed[], disk: Stamps, mismatch?: Mismatch): Cause {
  const { outcome } = own.cell;
  const raised = outcome?.cause?.kind === 'exception' ? outcome.cause : undefined;
  const find = (test: (step: SliceStep) => unknown): SliceStep | undefined =>
    behind.find(({ step }) => test(step))?.step;

  if (outcome?.status === 'timeout' || outcome?.status === 'died') return { kind: outcome.status };
  const asked = find(({ prompted }) => prompted);
  if (asked) return { kind: 'input', step: asked };
  const file = changedFile(behind, disk);
  if (file !== undefined) return { kind: 'data_file', file };
  if (raised?.name === 'NameError') return { kind: 'missing_name', raised };
  if (raised && own.step.status === 'ok') return { kind: 'error', raised };
  const drew = find(({ unseeded, code }) => unseeded ?? ENTROPY.test(code));
  if (drew) return { kind: 'random', step: drew };
  if (mismatch?.isReordered) return { kind: 'order' };
  const timed = behind.findLast(({ step }) => CLOCK.test(step.code))?.step;
  if (timed) return { kind: 'clock', step: timed };
  const outside = find((step) =>
    sideEffectsOf(step).some((each) => each === 'process' || each === 'connection'),
  );
  if (outside) return { kind: 'outside', step: outside };
  return raised ? { kind: 'error', raised } : { kind: 'unknown' };
}

/** One that is not as the session found it, and that the replay did not write itself. */
function changedFile(behind: Replayed[], disk: Stamps): string | undefined {
  const written = new Set<string>();
  for (const { step } of behind) {
    const changed = filesRead(step).find((file) => {
      const was = step.effects?.found?.[file];
      return !written.has(file) && was !== undefined && was !== (disk[file] ?? was);
    });
    if (changed !== undefined) return changed;
    for (const file of filesWritten(step)) written.add(file);
  }
  return undefined;
}

/** Whether more cells could not mend it. */
export function isSettled({ kind }: Cause): boolean {
  return ['input', 'unfinished', 'not_compared', 'timeout', 'not_reached'].includes(kind);
}
