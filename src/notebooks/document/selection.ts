/** Reads a `cells` parameter, such as "1-3,7,9-". */
import { fail, problems } from '../../replies/errors/index.js';

const MAX_SELECTED = 100_000;

export interface Selected {
  number: number;
  /** It was named by itself, and not in a range. */
  isSingle: boolean;
}

/** Numbers count from 1, and come in the order given. `extent` says how many there are. */
export function selected(
  text: string,
  total: number,
  extent: string,
  numberOfId?: (id: string) => number | undefined,
): Selected[] {
  const refuse = (fault: string): never =>
    fail(
      problems.badArgument(
        'cells',
        fault,
        `${numberOfId ? 'ids, ' : ''}numbers and ranges such as "1-3,7,9-". ${extent}`,
      ),
    );
  let left = MAX_SELECTED;
  return text
    .replace(/^\s*\[|\]\s*$/g, '')
    .split(',')
    .flatMap((part): Selected[] => {
      const [, first, dash, last] = /^\s*"?(?:cells? *)?(\d+)\s*(?:(-)\s*(\d*))?"?\s*$/i.exec(part) ?? [];
      const [from, to] = [Number(first), dash ? Number(last || total) : Number(first)];
      if (from >= 1 && to <= total && from <= to) {
        if ((left -= to - from + 1) < 0) refuse('names too many cells');
        return Array.from({ length: to - from + 1 }, (_, step) => ({ number: from + step, isSingle: !dash }));
      }
      const number = numberOfId?.(part.trim().replace(/^"(.*)"$/, '$1'));
      if (number !== undefined) return [{ number, isSingle: true }];
      const shown = part.trim().slice(0, 100);
      if (first !== undefined) refuse(`has ${shown}, which is out of range`);
      return refuse(
        numberOfId
          ? `has "${shown}", which is no number, range or id of such a cell`
          : 'is not a list of numbers and ranges',
      );
    });
}
