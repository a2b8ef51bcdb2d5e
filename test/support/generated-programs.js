// Random Python programs, as lists of cells, with aliases, views, functions and changes in place.
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { programIn } from '../../scripts/cache.js';

/** Each takes a picker of existing names and a maker of new ones, both by kind, and a small number. */
const STATEMENTS = [
  (old, fresh, n) => `${fresh('int', old('int'), old('param'))} = $1 * ${n} + $2`,
  (old, fresh) => `${fresh('int', old('list'))} = sum($1)`,
  (old, fresh) => `${fresh('int', old('dict'))} = len($1["items"]) + $1["n"]`,
  (old, fresh) => `${fresh('int', old('array'))} = int($1.sum())`,
  (old, fresh) => `${fresh('int', old('reader'), old('int'))} = $1($2)`,
  (old, fresh) => `${fresh('int', old('int'))} = eval("$1") - 1`,
  (old, fresh) => `${fresh('int', old('param'))} = random.randrange(100) + $1`,
  (old, fresh, n) => `${fresh('list', old('int'))} = [$1, ${n}]`,
  (old, fresh) => `${fresh('list', old('list'), old('param'))} = [each for each in $1 if each % 5 < $2]`,
  (old, fresh) => `${fresh('list', old('list'))} = $1`,
  (old, fresh) => `${fresh('list', old('dict'))} = $1["items"]`,
  (old, fresh, n) => `${fresh('dict', old('list'))} = {"items": $1, "n": ${n}}`,
  (old, fresh) => `${fresh('array', old('int'))} = np.arange(4) + $1`,
  (old, fresh) => `${fresh('array', old('array'))} = $1[::-1]`,
  (old, fresh) => `def ${fresh('reader', old('param'))}(value): return value + $1`,
  (old, fresh) => `def ${fresh('writer', old('param'))}(items): items.append($1)`,
  (old) => `${old('list')}.append(${old('int')})`,
  (old) => `${old('list')}.sort()`,
  (old) => `${old('list')} += [${old('param')}]`,
  (old) => `${old('writer')}(${old('list')})`,
  (old) => `${old('dict')}["n"] += ${old('param')}`,
  (old) => `${old('array')}[0] += ${old('param')}`,
  (old) => `${old('int')} += ${old('param')}`,
  (old, _, n) => `if ${old('param')} > ${n}: ${old('list')}.append(${n})`,
  (old) => `for turn in range(${old('param')}): ${old('list')}.append(turn)\nturn = 0`,
  (old, _, n) => `if ${old('param')} > ${n}: ${old('int')} = ${n}`,
  (old) => `${old('dict')}["items"] = ${old('list')}`,
  (old) => `random.shuffle(${old('list')})`,
  (old) => `${old('dict')}["items"].append(${old('param')})`,
  (old) => `print(${old('list')}, ${old('int')})`,
];

const FIRST_CELLS = [
  'import random, numpy as np\nrandom.seed(1)',
  'param0 = 2',
  'param1 = 3',
  'int0 = 1\nlist0 = [3, 1]\ndict0 = {"items": [], "n": 0}',
  'array0 = np.zeros(4, int)',
  'def reader0(value): return value\ndef writer0(items): items.reverse()',
];

function programOf({ statements, edits }) {
  const counts = { param: 2, int: 1, list: 1, dict: 1, array: 1, reader: 1, writer: 1 };
  const cells = [...FIRST_CELLS];
  for (const { form, picks, n, joins } of statements) {
    let [taken, operands] = [0, []];
    const old = (kind) => `${kind}${picks[taken++] % counts[kind]}`;
    const fresh = (kind, ...names) => ((operands = names), `${kind}${counts[kind]++}`);
    const code = STATEMENTS[form](old, fresh, n).replace(/\$(\d)/g, (_, place) => operands[place - 1]);
    cells.push(joins && cells.length > FIRST_CELLS.length ? `${cells.pop()}\n${code}` : code);
  }
  const names = ['int', 'list', 'dict', 'array'].flatMap((kind) =>
    Array.from({ length: counts[kind] }, (_, index) => `${kind}${index}`),
  );
  return {
    cells,
    names,
    edits: edits.map(([which, value]) => ({ index: 1 + which, code: `param${which} = ${value}` })),
  };
}

/** Each has `cells`, the `names` of its data, and `edits`: new code for the cell at an index. */
export function generatePrograms(seed, count) {
  const statement = fc.record({
    form: fc.nat(STATEMENTS.length - 1),
    picks: fc.array(fc.nat(50), { minLength: 2, maxLength: 2 }),
    n: fc.integer({ min: 1, max: 5 }),
    joins: fc.nat(3).map((each) => each === 0),
  });
  const program = fc.record({
    statements: fc.array(statement, { minLength: 6, maxLength: 16 }),
    edits: fc.array(fc.tuple(fc.nat(1), fc.integer({ min: 0, max: 6 })), { minLength: 2, maxLength: 2 }),
  });
  return fc.sample(fc.noBias(program), { seed, numRuns: count }).map(programOf);
}

/** An expression for these variables' values, and for which of them are one object. */
export function stateOf(names) {
  const lists = names.filter((name) => name.startsWith('list'));
  return `repr([${names}, [[one is other for other in [${lists}]] for one in [${lists}]]])`;
}

/** What each expression gives after its cells, in plain Python with no kernel. */
export function evaluateFresh(jobs) {
  const runner = `import contextlib, io, json, sys
results = []
for job in json.load(sys.stdin):
    names = {}
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            for cell in job["cells"]: exec(cell, names)
        results.append(eval(job["expression"], names))
    except Exception as error: results.append(repr(error))
print(json.dumps(results))`;
  const input = JSON.stringify(jobs);
  return JSON.parse(
    execFileSync(programIn('envs/data', 'python'), ['-c', runner], { input, encoding: 'utf8' }),
  );
}
