/** Replays a report's cells in a fresh kernel, and names those whose output differs. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Stamps } from '../../kernel/effects.js';
import type { Kernel } from '../../kernel/types.js';
import type { WorkerPool } from '../../render/pool.js';
import type { Difference } from '../../replies/report.js';
import { replayCells, type ReplayServices } from '../../runs/replay.js';
import { codeThatRan } from '../../sessions/lineage/code.js';
import type { History } from '../../sessions/store.js';
import type { CellSpec } from '../../store/records.js';
import { within } from '../../util/time.js';
import { causeOf, CLOCK, type Replayed } from './causes.js';
import { compareCell } from './compare.js';
import { chosenOf, hasEnded, type Report } from './report.js';

/** A replayed cell may take this many times as long as it did, and this much more. */
const PATIENCE = { factor: 10, seconds: 120, inheritedS: 3600 };
const CHECK_FILES_MS = 10_000;
const PREVIEWS_MS = 60_000;

export interface Verifier extends ReplayServices {
  workers: WorkerPool;
  signal: AbortSignal;
  onCell: (cell: number, total: number) => void;
  onKernel: (kernel: Kernel) => Promise<unknown>;
}

type Draft = Pick<Report, 'history' | 'outline' | 'steps'>;

export function verify(verifier: Verifier, draft: Draft): Promise<Difference[]> {
  const { caller, signal, onCell } = verifier;
  const { history, steps } = draft;
  const chosen = chosenOf(draft);
  const specs = steps.map((step): CellSpec => {
    const own = history.state.cells.get(step.cell);
    const tookS = (own?.outcome?.durationMs ?? 0) / 1000;
    return {
      // A chosen cell that raised is shown with its error, so it must raise that again.
      code: chosen.has(step) && hasEnded(step) ? step.code : (codeThatRan(step) ?? ''),
      inputs: step.inputs,
      timeoutS: own ? Math.ceil(PATIENCE.seconds + PATIENCE.factor * tookS) : PATIENCE.inheritedS,
      // Tables are laid out, and output is cut, by these.
      replyChars: own?.spec.replyChars ?? caller.options.maxOutputChars,
      diskBytes: own?.spec.diskBytes ?? caller.options.maxDiskOutputBytes,
    };
  });
  let disk: Stamps = {};
  const onKernel = async (kernel: Kernel): Promise<void> => {
    await verifier.onKernel(kernel);
    const stamps = Object.fromEntries(steps.flatMap(({ effects }) => Object.entries(effects?.found ?? {})));
    if (Object.keys(stamps).length === 0) return;
    const answer = await within(CHECK_FILES_MS, kernel.request('check_files', { stamps }), signal);
    if (answer && 'changed' in answer) disk = { ...stamps, ...answer.changed };
  };
  const request = {
    session: history,
    specs,
    signal,
    onKernel,
    onCell: (cell: number) => onCell(cell, specs.length),
  };
  // A fork server's kernels share its imports and its seed for hashes, which a colleague's will not.
  const cold = { ...caller, options: { ...caller.options, spares: 0 } };
  return replayCells({ ...verifier, caller: cold }, request, (replay) =>
    differencesOf(verifier, draft, replay, disk),
  );
}

async function differencesOf(
  { workers, signal }: Verifier,
  draft: Draft,
  replay: History,
  disk: Stamps,
): Promise<Difference[]> {
  const { history, steps } = draft;
  const chosen = chosenOf(draft);
  const replayed = steps.map((step, index): Replayed => ({ step, cell: replay.cell(index + 1) }));
  const behind = ({ step, cell }: Replayed): Replayed[] => {
    const needed = new Set(history.lineage.slice([step.cell], 'needed').map((each) => each.cell));
    const before = replayed.slice(0, cell.number);
    return step.from ? before : before.filter((each) => needed.has(each.step.cell));
  };
  const readsClock = steps.some(({ code }) => CLOCK.test(code));
  const isTimed = (own: Replayed): boolean =>
    readsClock && behind(own).some(({ step }) => CLOCK.test(step.code));

  const differenceIn = async (own: Replayed): Promise<Omit<Difference, 'step'> | undefined> => {
    const { step, cell } = own;
    const status = cell.outcome?.status;
    if (!chosen.has(step))
      return status === 'ok' || status === 'skipped' ? undefined : { cause: causeOf(own, behind(own), disk) };
    if (status === 'skipped') return { cause: { kind: 'not_reached' } };
    if (!hasEnded(step)) return { cause: { kind: 'unfinished' } };
    if (status !== 'ok' && status !== 'error') return { cause: causeOf(own, behind(own), disk) };
    await history.untilPreviewed(step.cell, step.cell, PREVIEWS_MS, signal);
    await replay.untilPreviewed(cell.number, cell.number, PREVIEWS_MS, signal);
    const [original, again] = [history.outputOf(step.cell), replay.outputOf(cell.number)];
    const compared = await compareCell(workers, history.header.id, [original, again], isTimed(own));
    if ('failure' in compared) return { cause: { kind: 'not_compared', failure: compared.failure } };
    const mismatch = compared.result;
    if (!mismatch && status === step.status) return undefined;
    return { cause: causeOf(own, behind(own), disk, mismatch), was: mismatch?.was, now: mismatch?.now };
  };

  const differences: Difference[] = [];
  for (const own of replayed) {
    await nextTurn();
    const difference = await differenceIn(own);
    if (difference) differences.push({ ...difference, step: own.step });
  }
  return differences;
}
