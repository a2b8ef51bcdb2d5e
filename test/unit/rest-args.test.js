import fc from 'fast-check';
import { expect, it } from 'vitest';
import { splitArgs } from '../../src/frontends/rest/args.ts';

it.each([
  [`a  "b c" 'd e'f\\ g ""`, ['a', 'b c', 'd ef g', '']],
  ['$HOME "${x}" ${ $\'a\'', ['$HOME', '${x}', '${', '$a']],
  ['*.txt a>b;c|d #fff (e) 50%20%', ['*.txt', 'a>b;c|d', '#fff', '(e)', '50%20%']],
  [String.raw`"a\"b\\c\$d" '\n'`, [String.raw`a"b\c\$d`, String.raw`\n`]],
  ["it's a\\\nb c\\", ["it's", 'a\nb', 'c\\']],
  [' \n', []],
])('splits %j and expands nothing', (line, words) => {
  expect(splitArgs(line)).toEqual(words);
});

it('gives back any words that were quoted', () => {
  const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;
  const check = (words) => void expect(splitArgs(words.map(quoted).join(' '))).toEqual(words);
  fc.assert(fc.property(fc.array(fc.string({ unit: 'binary-ascii' })), check), { seed: 1, numRuns: 1000 });
});
