/** What a reply must say beside its own cell. */
import { isRestricted, type Caller } from '../config/caller.js';
import { hints, type Problem } from '../replies/errors/index.js';
import { describeOutage } from '../replies/errors/kernels.js';
import { count, some } from '../util/format.js';
import { missingModuleHint } from '../envs/missing.js';
import type { Header } from '../store/records.js';
import type { Cell } from './cell.js';
import type { CellStatus } from './results.js';
import type { Session } from './session.js';

const PERSON = 'A person ';
const MOST_DEEDS = 8;

export function statusOf(cell: Cell): CellStatus {
  if (cell.outcome) return cell.outcome.status;
  if (cell.prompt) return 'input_required';
  return cell.state.is === 'queued' ? 'queued' : 'running';
}

export function hintFor(session: Session, cell: Cell): string | undefined {
  if (cell.outcome) return undefined;
  if (cell.prompt) return hints.prompt;
  if (cell.deaf) return hints.deaf;
  const { state } = session.slot;
  if (cell.state.is === 'starting' && state.is === 'starting') return hints.starting(state.step);
  if (session.ledger.timeline.loading) return hints.starting('loading a checkpoint');
  const line = session.unfinished;
  const [first] = line;
  return first && first !== cell
    ? hints.queued(first.number, line.indexOf(cell), first.prompt !== undefined)
    : hints.running;
}

/** Has the model's next reply say what a person did. */
export function noteDeed({ ledger }: Session, caller: Caller, deed: string): void {
  if (caller.kind === 'person') ledger.record({ t: 'notice', text: `${PERSON}${deed}.` });
}

/** The session's own news. A model is told once; a person leaves it for the model. */
export function takeNotices({ ledger, notebook, slot }: Session, caller: Caller): string[] {
  const deeds = ledger.notices.filter((text) => text.startsWith(PERSON));
  const notices = ledger.notices.filter((text) => !text.startsWith(PERSON));
  if (caller.kind === 'model') {
    if (deeds.length > MOST_DEEDS)
      notices.push(`${PERSON}did ${count(deeds.length - MOST_DEEDS, 'more thing')} here; see read_history.`);
    notices.push(...deeds.slice(-MOST_DEEDS));
  }
  if (notices.length > 0 && caller.kind === 'model') ledger.record({ t: 'told' });
  if (slot.kernel?.outage) notices.push(describeOutage(slot.kernel.outage));
  const { trouble } = ledger.journal;
  if (trouble)
    notices.push(`The history cannot be saved (${trouble}). It waits in memory; free some disk space.`);
  else if (notebook.trouble)
    notices.push(
      `The notebook cannot be written (${notebook.trouble}). The history is safe, and it will be tried again.`,
    );
  return notices;
}

/** Names the cells that went on with no call waiting for them, once in each state. */
export function mentionOthers(session: Session, subject: Cell, known: Cell[]): string[] {
  for (const cell of known) cell.mentioned = cell.state.is;
  const others = [...session.ledger.open].filter(
    (cell) => cell !== subject && !cell.reported && cell.waiters === 0 && cell.mentioned !== cell.state.is,
  );
  for (const cell of others) cell.mentioned = cell.state.is;
  // The hint of a queued cell names what is ahead of it.
  const news = others.filter((cell) => cell.outcome ?? subject.state.is !== 'queued');
  if (news.length === 0) return [];
  const cells = some(
    news.map((cell) => `cell ${cell.number} (${statusOf(cell)})`),
    8,
  );
  return [`Not read yet: ${cells}. Call wait for ${news.length > 1 ? 'each' : 'it'}.`];
}

/** Where a notebook's run stopped, if it did. */
export function batchHint({ spec: { batch }, outcome }: Cell, after: Cell[]): string | undefined {
  if (!batch || !outcome || outcome.status === 'ok' || after.length === 0) return undefined;
  return `The ${count(after.length, 'later cell')} did not run; run_notebook with cells "${batch.index + 1}-" goes on after this one.`;
}

/** What helps with a missing module depends on the env, and on the tools that this caller has. */
export function withBestHint(error: Problem, header: Header, caller: Caller): Problem {
  const { options } = caller;
  if (error.name === undefined) return error;
  return {
    ...error,
    hint:
      missingModuleHint(
        { name: error.name, value: error.message },
        header.env,
        options.toolsets.includes('envs'),
        isRestricted(caller) && !options.allowEnvChanges,
      ) ?? error.hint,
  };
}
