// Generated programs in real kernels, against fresh runs in plain Python. SEED and PROGRAMS set the run.
import { expect, it } from 'vitest';
import { evaluateFresh, generatePrograms, stateOf } from '../support/generated-programs.js';
import { sharedServer } from '../support/world.js';

const seed = Number(process.env.SEED ?? 1);
const programs = generatePrograms(seed, Number(process.env.PROGRAMS ?? 12));
const shared = sharedServer();

async function started(cells) {
  const s = shared.fresh();
  for (const code of cells) expect(await s.run(code)).toMatchObject({ status: 'ok' });
  return s;
}

it.each(programs.map((program, index) => [index, program]))(
  'slices and reruns program %i as a fresh run would have it',
  async (_, { cells, names, edits }) => {
    const s = await started(cells);
    const listing = cells.map((code, index) => `# ${index + 1}\n${code}`).join('\n');
    const sliced = async (name) => {
      const behind = await s.call('read_history', { variable: name, limit: 100 });
      return { cells: behind.cells.map(({ code }) => code), expression: `repr(${name})` };
    };
    const edited = [...cells];
    const [seen, jobs] = [[], []];
    const noteSlices = async () => {
      for (const name of names) {
        jobs.push(await sliced(name), { cells: [...edited], expression: `repr(${name})` });
        seen.push({ slice: name });
      }
    };

    await noteSlices();
    for (const { index, code } of edits) {
      edited[index] = code;
      await s.run(code);
      const rerun = await s.call('rerun');
      expect(rerun, listing).toMatchObject({ status: 'ok' });
      expect(new Set(rerun.cells).size, `${listing}\n${rerun.text}`).toBe(rerun.cells.length);
      const { out } = await s.run(`print(${stateOf(names)}, end="")`);
      jobs.push({ cells: [...edited], expression: stateOf(names) }, { cells: [], expression: '0' });
      seen.push({ out, text: `${code}\n${rerun.text}` });
    }
    await noteSlices();

    const results = evaluateFresh(jobs);
    for (const [index, { slice, out, text }] of seen.entries()) {
      const [first, second] = results.slice(index * 2);
      if (slice)
        expect(first, `${listing}\nslice of ${slice}: ${jobs[index * 2].cells.join(' → ')}`).toBe(second);
      else expect(out, `${listing}\n${text}`).toBe(first);
    }
  },
);
