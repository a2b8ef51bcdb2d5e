// What recording adds to a cell: two sessions take turns, and one has had its recorder taken out.
import { interleaved, median, row, timed } from './measure.js';

const FRAME = 'import numpy, pandas; df = pandas.DataFrame(numpy.random.rand(12_500_000, 10))';
const LOOPS = {
  arithmetic: 'total = 0\nfor i in range(400_000): total += i * i % 7',
  'calls and appends': 'def f(x): return [x]\nrows = []\nfor i in range(200_000): rows.append(f(i)[0])',
  '`id()`, which raises an audit event': 'for i in range(200_000): id(i)',
};

/** A cell that prints its quickest time of ten. */
const clocked = (code) => `import time; times = []
for _ in range(10):
  began = time.perf_counter()
  ${code.replaceAll('\n', '\n  ')}
  times.append(time.perf_counter() - began)
print(min(times) * 1000)`;

export async function costOfRecording({ run, stock, end }) {
  const added = async (work, code, limit, rounds) => {
    const turn = (session) => () => timed(() => run(session, code));
    const works = { on: turn('recorded'), off: turn('unrecorded') };
    await interleaved(works, 1, 10);
    const { on, off } = await interleaved(works, rounds, 5);
    row(`Recording adds to ${work}`, 'ms', median(on) - median(off), 'limit', limit, 1);
  };
  await run('unrecorded', 'get_ipython().recorder = None');
  await added('`1+1`', '1+1', 0.3, 200);
  await added('`x = abs(-1)`', 'x = abs(-1)', 0.3, 200);

  // Against a stock kernel, which has no audit hook. Two processes differ by some percent, so each turn has a new one.
  for (const [name, code] of Object.entries(LOOPS)) {
    const inNewSession = async () => {
      const { outputs } = await run('looping', clocked(code));
      await end(['looping']);
      return Number(outputs[0].text);
    };
    const { ours, theirs } = await interleaved(
      { ours: inNewSession, theirs: () => stock('printed', { code: clocked(code) }) },
      15,
    );
    row(`A loop of ${name}`, 'ms', ours, 'stock kernel', theirs, name.includes('audit') ? undefined : 1.05);
  }

  for (const session of ['recorded', 'unrecorded']) await run(session, FRAME);
  await added('`df.shape` of a 1 GB frame', 'df.shape', 20, 20);
  await added('`df.iloc[5, 5] = 1` of a 1 GB frame', 'df.iloc[5, 5] = 1', 20, 20);
  await end(['recorded', 'unrecorded']);
}
