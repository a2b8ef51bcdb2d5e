import { fail, problems } from '../../replies/errors/index.js';

/** The numbers from 1 in a `cells` parameter, in the order given. `extent` says how many there are. */
export function selection(text: string, total: number, extent: string): number[] {
  const refuse = (fault: string): never =>
    fail(problems.badArgument('cells', fault, `numbers and ranges such as "1-3,7,9-". ${extent}`));
  return text
    .replace(/^\s*\[|\]\s*$/g, '')
    .split(',')
    .flatMap((part) => {
      const [, first, dash, last] =
        /^\s*(?:cells? *)?(\d+)\s*(?:(-)\s*(\d*)\s*)?$/i.exec(part) ??
        refuse('is not a list of numbers and ranges');
      const [from, to] = [Number(first), dash ? Number(last || total) : Number(first)];
      if (from < 1 || to > total || from > to) refuse(`has ${part.trim()}, which is out of range`);
      return Array.from({ length: to - from + 1 }, (_, step) => from + step);
    });
}
