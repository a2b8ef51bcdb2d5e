/**
 * Brings a journal up to what its kernel did. A full disk keeps events in the supervisor's memory, and
 * they are lost if it is killed then. The kernel knows which cells it has begun.
 */
import * as z from 'zod';
import { NUMBERS } from '../config/settings.js';
import type { Result } from '../kernel/protocol.js';
import type { BegunCells } from '../kernel/types.js';
import { EMPTY } from '../store/records.js';
import { parseJson } from '../util/values.js';
import { planOf } from './batches.js';
import { checkpointsLeadingTo, finishedSince } from './checkpoints/timeline.js';
import type { Ending } from './events.js';
import { feedPlan } from './notebook-queue.js';
import { nextNumber, type Cell } from './state.js';
import type { SessionStore } from './store.js';

type LoggedCell = Result<'list_cells'>['cells'][number];

/** A cell can tamper with what its kernel reports. Past this, the kernel's refusal of a number is the only guard. */
const MAX_MISSED = 10_000;

const UNSAVED = z.object({
  by: z.string().max(100).optional(),
  key: z.string().max(256).optional(),
  inputs: z.record(z.string(), z.unknown()).optional(),
});

/** What the kernel keeps of a cell, beside its code. It always gets a key, since a journal can also lose its end later. */
export function unsavedPartOf({ by, spec: { key, inputs } }: Cell, isJournaled: boolean): string | undefined {
  if (isJournaled && key === undefined) return undefined;
  return JSON.stringify({ by, key, inputs: isJournaled ? undefined : inputs } satisfies z.infer<
    typeof UNSAVED
  >);
}

/** The last cell that was begun is left running, so that it ends as any adopted cell does. */
export function recordMissedCells(store: SessionStore, { last, log }: BegunCells): void {
  const { unfinished, lastNumber, kernel } = store.state;
  if (last <= (kernel?.cells?.[1] ?? 0) || last > nextNumber(store.state) + MAX_MISSED) return;
  recordMissedLoad(store);
  const logged = new Map(log?.cells.map((entry) => [entry.cell, entry]));
  const [cells, codeLost]: [number[], number[]] = [[], []];
  for (let cell = Math.min(lastNumber + 1, ...unfinished); cell <= last; cell += 1) {
    const entry = logged.get(cell);
    if (cell < lastNumber && !store.state.cells.has(cell) && !planOf(store.state, cell)) continue; // No cell took that number.
    if (!store.state.cells.has(cell) && !recordCell(store, cell, entry)) codeLost.push(cell);
    const { phase } = store.cell(cell);
    if (phase === 'ended') continue;
    cells.push(cell);
    const [at, neverBegun] = [Date.now(), log !== undefined && !entry && log.forgotten < cell && cell < last];
    if (phase !== 'running' && !neverBegun) store.record({ t: 'start', cell, at });
    if (cell === last) break;
    const ending = neverBegun ? NEVER_BEGUN : endingOf(entry);
    store.record({ t: 'end', cell, at, ...ending, effects: entry?.effects, durationMs: entry?.ran_ms ?? 0 });
  }
  if (cells.length > 0) store.notify({ kind: 'historyRebuilt', cells, codeLost });
}

/** A cell runs only once the variables are in place. To load them again would undo the cells since. */
function recordMissedLoad(store: SessionStore): void {
  const { timeline } = store.state;
  if (!timeline.loading && !timeline.needsRestore) return;
  const [latest] = checkpointsLeadingTo(timeline, timeline.now);
  const { id, after, recovery } = timeline.loading ?? {
    id: latest?.id,
    after: latest?.after ?? EMPTY,
    recovery: true,
  };
  if (!timeline.loading) store.record({ t: 'loading', id, after, recovery });
  const stale = recovery && id !== undefined ? finishedSince(timeline, after) : undefined;
  store.record({ t: 'loaded', at: Date.now(), done: true, stale });
}

const NEVER_BEGUN: Ending = { status: 'skipped', cause: { kind: 'skipped', reason: { kind: 'unrecorded' } } };

function endingOf(entry: LoggedCell | undefined): Ending {
  if (entry?.ran_ms === undefined) return { status: 'error', cause: { kind: 'outcomeMissed' } };
  if (!entry.error) return { status: 'ok' };
  const { name, value, traceback } = entry.error;
  if (name === 'KeyboardInterrupt')
    return { status: 'interrupted', cause: { kind: 'interrupted' }, traceback };
  return { status: 'error', cause: { kind: 'exception', name, value }, traceback };
}

/** False if its code is not known. */
function recordCell(store: SessionStore, cell: number, entry: LoggedCell | undefined): boolean {
  const plan = store.state.plans.find(({ next }) => next === cell);
  if (plan && (!entry || entry.code === plan.specs[cell - plan.first]?.code)) {
    feedPlan(store, plan.first);
    return true;
  }
  // The notebook had stopped, and given its numbers back.
  if (plan) store.record({ t: 'unplan', first: plan.first });
  const { by, ...given } = UNSAVED.safeParse(parseJson(entry?.unsaved ?? '')).data ?? {};
  const limits = {
    replyChars: NUMBERS.maxOutputChars.initial,
    diskBytes: NUMBERS.maxDiskOutputBytes.initial,
  };
  store.record({ t: 'cell', cell, at: Date.now(), by, code: entry?.code ?? '', ...given, ...limits });
  return entry !== undefined;
}
