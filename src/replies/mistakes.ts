/** Hints for a cell that named something which is not there. */
import type { Near } from '../kernel/findings.js';
import { isFact } from '../sessions/lineage/step.js';
import { cellsBetween, type Cell } from '../sessions/state.js';
import type { History } from '../sessions/store.js';
import { quoted } from '../util/format.js';

/** Only so many cells are searched for the one that set a name. */
const MAX_CELLS = 2000;
const MAX_SESSIONS = 3;

export function nearInWords({ kind, given, matches, is_all: isAll, of }: Near): string {
  const names = matches.map(quoted);
  if (!isAll) return `Did you mean the ${kind} ${names.join(' or ')}?`;
  return matches.includes(given)
    ? `${quoted(given)} is in the index of ${of ?? 'the frame'}, and reset_index() makes it a column.`
    : `There is no ${kind} ${quoted(given)}${of ? ` in ${of}` : ''}; there are ${names.join(', ')}.`;
}

/** The variable that a NameError is about. */
export function undefinedName({ outcome }: Cell): string | undefined {
  const { cause } = outcome ?? {};
  return cause?.kind === 'exception' && cause.name === 'NameError'
    ? /^name '([^']+)' is not defined/.exec(cause.value)?.[1]
    : undefined;
}

/** What became of a variable that an earlier cell had set. Undefined if none had. */
export function fateOf(name: string, { state, lineage }: History, { number }: Cell): string | undefined {
  const lost = state.losses.now.find((each) => each.name === name);
  if (lost)
    return `${name} did not come back with the checkpoint: ${lost.why}.${lost.cell ? ` Cell ${lost.cell} made it.` : ''}`;
  const earlier = cellsBetween(state, Math.max(1, number - MAX_CELLS), number - 1);
  const writeOf = ({ effects }: Cell) =>
    effects?.writes?.find((write) => write.name === name && isFact(write));
  const last = earlier.findLast(writeOf);
  if (!last) return undefined;
  if (lineage.isDeleted(name) || writeOf(last)?.how === 'deleted')
    return `Cell ${last.number} deleted ${name}.`;
  const marks = earlier.filter((cell) => cell.number >= last.number).flatMap((cell) => cell.marks);
  const made = `Cell ${earlier.findLast((cell) => writeOf(cell)?.how === 'bound')?.number ?? last.number} set ${name}`;
  const [first] = marks;
  if (!first) return undefined;
  if (first.kind === 'load' && !first.recovery) return `${made}, and a restore undid that.`;
  return first.kind === 'stop' && first.why === 'reset'
    ? `${made}, before the session was reset.`
    : `${made}, in a kernel that ended before that was saved.`;
}

export function elsewhereInWords(name: string, sessions: string[]): string | undefined {
  if (sessions.length === 0) return undefined;
  return `${name} is a variable of the session ${sessions.slice(0, MAX_SESSIONS).map(quoted).join(' and of ')}. Sessions share none.`;
}
