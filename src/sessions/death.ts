/** Puts a kernel's end into words. */
import { problems, type Problem } from '../replies/errors/index.js';
import { describeExit } from '../replies/errors/kernels.js';
import { duration, some } from '../util/format.js';
import type { Exit } from '../kernel/types.js';
import type { StopReason } from '../store/records.js';
import type { Ledger } from './ledger.js';
import { EMPTY } from './variables/timeline.js';
import { cellsInWords, sentences, stateInWords } from './variables/words.js';

const FRAME = /^ {2}File "(.+)", line (\d+) in (.+)$/gm;
const MACHINERY = /[/\\](IPython|ipykernel|kernelmux_kernel)[/\\]/;
const MOST_FRAMES = 12;

/** Undefined if a checkpoint brings variables back. */
function totalLoss({ kernel, timeline }: Ledger): string | undefined {
  if (timeline.leadingTo(timeline.now).length > 0) return undefined;
  if (!kernel?.cells) return 'It held no variables.';
  const [first, last] = kernel.cells;
  return `The variables and imports of ${first === last ? `cell ${first}` : `cells ${first} to ${last}`} are lost; files are kept.`;
}

/** Journals the end, and what the next kernel's first reply must say of it. Its recovery tells what came back. */
export function recordDeath(ledger: Ledger, exit: Exit, running: number | undefined): void {
  const why = exit.reason === 'idle' ? 'idle' : 'died';
  const saving = /kernelmux_kernel.checkpoint/.test(exit.crash ?? '');
  const when = running
    ? `in cell ${running}`
    : saving
      ? 'while saving its variables (--no-checkpoints avoids that)'
      : 'between cells';
  const text = sentences(
    `This is a new kernel: the last one ${describeExit(exit).how} ${when}.`,
    totalLoss(ledger),
  );
  // A death during a load is told by whoever asked for the load.
  if (!running && !ledger.timeline.loading)
    ledger.record({ t: 'notice', text: why === 'idle' ? whyStopped(why, ledger) : text });
  ledger.record({ t: 'stop', at: Date.now(), why, forNextCell: running ? text : undefined });
}

export function whyStopped(why: StopReason, ledger: Ledger): string {
  const cause = why === 'idle' ? `after ${duration(ledger.header.idleS * 1000)} idle` : 'by kernelmux stop';
  return sentences(
    `The kernel was stopped ${cause}, so the session goes on with a new one; read_history has its cells.`,
    totalLoss(ledger),
  );
}

function prospect({ timeline }: Ledger, dying: number | undefined): string {
  const [{ after, unsaved } = { after: EMPTY, unsaved: [] }] = timeline.leadingTo(timeline.now);
  const since = timeline.finishedSince(after).filter((cell) => cell !== dying);
  return sentences(
    `The next cell starts a new one with the variables as they were ${stateInWords(after)}${unsaved.length > 0 ? `, without ${some(unsaved.map(({ name }) => name))}` : ''}.`,
    since.length > 0 && `The changes of ${cellsInWords(since)} are lost.`,
  );
}

export function deathOf(exit: Exit, ledger: Ledger): Problem {
  const { how, advice } = describeExit(exit);
  const lost = totalLoss(ledger);
  return problems.died(
    how,
    lost ?? prospect(ledger, ledger.lastRun?.number),
    sentences(
      lost === undefined
        ? 'Execute the next cell when ready.'
        : 'The next cell starts a new kernel; rerun what you need.',
      advice,
    ),
    exit.crash ? crashStack(exit.crash, ledger) : ledger.header.env.program && (exit.printed || undefined),
  );
}

/** Turns `faulthandler`'s report into a traceback with the cells' own lines. */
function crashStack(report: string, ledger: Ledger): string | undefined {
  const frames: string[] = [];
  for (const [, file = '', line, name] of report.matchAll(FRAME)) {
    if (MACHINERY.test(file) || frames.length === MOST_FRAMES) break;
    const cell = ledger.cells.get(Number(/^<ipython-input-(\d+)-/.exec(file)?.[1]));
    // IPython counts lines from the first that is not blank.
    const lines = cell?.spec.code.replace(/^\s*\n/, '').split('\n');
    const source = lines?.[Number(line) - 1]?.trim().slice(0, 300).toWellFormed();
    frames.unshift(
      cell
        ? `  Cell ${cell.number}, line ${line}, in ${name}\n    ${source}`
        : `  File "${file}", line ${line}, in ${name}`,
    );
  }
  return frames.length > 0 ? ['Crashed at (most recent call last):', ...frames].join('\n') : undefined;
}
