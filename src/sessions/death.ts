/** Puts a kernel's end into words. */
import { problems, type Problem } from '../core/errors.js';
import { duration, size } from '../core/words.js';
import type { Exit } from '../kernel/types.js';
import type { Ledger } from './ledger.js';

const FAULTS = /^SIG(SEGV|BUS|ILL|FPE|ABRT|TRAP)$/;
const FRAME = /^ {2}File "(.+)", line (\d+) in (.+)$/gm;
const MACHINERY = /[/\\](IPython|ipykernel|kernelmux_kernel)[/\\]/;
/** Below this, a kill is more likely someone's doing than the system's. */
const MUCH_MEMORY_BYTES = 1e9;
const MOST_FRAMES = 12;

export function howItEnded({ signal, code, peakBytes = 0, how }: Exit): [how: string, advice: string] {
  if (how) return [how, ''];
  if (signal === 'SIGKILL' && peakBytes > MUCH_MEMORY_BYTES) {
    return [
      `was killed (SIGKILL) after using ${size(peakBytes)}, most likely for lack of memory`,
      'Try working on the data in chunks.',
    ];
  }
  if (signal && FAULTS.test(signal))
    return [`crashed (${signal})`, 'The fault is in native code, so the same call is likely to crash again.'];
  if (signal) return [`was killed (${signal})`, ''];
  if (code === undefined) return ['was ended from outside, or by a restart of the machine', ''];
  // Windows reports a crash as an NTSTATUS code.
  return [
    code >= 0xc0000000 ? `crashed (status 0x${code.toString(16).toUpperCase()})` : `exited with code ${code}`,
    '',
  ];
}

export function whatWasLost(ledger: Ledger): string {
  const cells = ledger.kernel?.cells;
  if (!cells) return 'It held no variables.';
  const [first, last] = cells;
  return `The variables and imports of ${first === last ? `cell ${first}` : `cells ${first} to ${last}`} are lost; files are kept.`;
}

export function whyStopped(why: 'idle' | 'stopped', ledger: Ledger): string {
  const cause = why === 'idle' ? `after ${duration(ledger.header.idleS * 1000)} idle` : 'by kernelmux stop';
  return `The kernel was stopped ${cause}, so the session goes on with a new one; read_history has its cells. ${whatWasLost(ledger)}`;
}

export function deathOf(exit: Exit, ledger: Ledger): Problem {
  const [how, advice] = howItEnded(exit);
  return problems.died(
    how,
    whatWasLost(ledger),
    advice,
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
