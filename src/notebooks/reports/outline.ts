/** Reads a report's outline: its prose, and the cells that it names. */
import { fail, problems } from '../../replies/errors/index.js';
import { cellsBetween, type Cell } from '../../sessions/state.js';
import type { History } from '../../sessions/store.js';
import { quoted } from '../../util/format.js';
import { listOf, parseJson } from '../../util/values.js';

/** Markdown, or a cell's number. */
export type Item = string | number;

const RANGE = /^(?:cells? *)?(\d{1,9})(?: *(?:[-–—]|\.\.|to) *(\d{1,9}))?$/i;
const MEANING = 'Markdown, cell numbers and ranges, such as ["# Sales", "3", "5-7"].';

/** A cell stands where it is first named. It may not have ended yet. */
export function readOutline(history: History, given: string[]): Item[] {
  const named = new Set<number>();
  const items = unpacked(given).flatMap((text): Item[] => {
    const ranges = text.split(',').map((part) => RANGE.exec(part.trim()));
    if (!ranges.every((range) => range !== null)) return text.trim() === '' ? [] : [text.toWellFormed()];
    return ranges
      .flatMap(([range, first, last]) => cellsIn(history, range, Number(first), Number(last ?? first)))
      .filter((cell) => !named.has(cell) && named.add(cell));
  });
  return named.size > 0 ? items : fail(problems.badArgument('outline', 'names no cell', MEANING));
}

export function cellsOf(items: Item[]): number[] {
  return items.filter((item) => typeof item === 'number');
}

/** Some clients send the whole list as one string of JSON. */
function unpacked(given: string[]): string[] {
  const list = given.length === 1 ? listOf(parseJson(given[0] ?? '')) : [];
  const isOutline = list.length > 0 && list.every((each) => ['string', 'number'].includes(typeof each));
  return isOutline ? list.map(String) : given;
}

function cellsIn(history: History, range: string, first: number, last: number): number[] {
  if (first === last)
    return wasSkipped(history.cell(first))
      ? fail(problems.badArgument('outline', `names cell ${first}, which never ran`, MEANING))
      : [first];
  const refuse = (fault: string): never =>
    fail(problems.badArgument('outline', `has the range ${quoted(range)}, ${fault}`, MEANING));
  if (first > last) refuse('which goes backwards');
  const cells = cellsBetween(history.state, first, Math.min(last, history.state.lastNumber))
    .filter((cell) => !wasSkipped(cell))
    .map(({ number }) => number);
  return cells.length > 0 ? cells : refuse('in which no cell ran');
}

function wasSkipped({ outcome, startedAt }: Cell): boolean {
  return outcome !== undefined && (startedAt === undefined || outcome.status === 'skipped');
}
