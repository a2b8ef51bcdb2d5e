import fs from 'node:fs';

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Takes turns, so that a slow spell of the machine falls on all alike. Each work returns its time. */
export async function interleaved(works, rounds, perRound = 1) {
  const samples = Object.fromEntries(Object.keys(works).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, work] of Object.entries(works))
      for (let i = 0; i < perRound; i++) samples[name].push(await work());
  }
  return samples;
}

function quantile(samples, share) {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1];
}

export const median = (samples) => quantile(samples, 0.5);
export const p99 = (samples) => quantile(samples, 0.99);

function megabytes(file, pattern) {
  return [...fs.readFileSync(file, 'utf8').matchAll(pattern)].reduce(
    (sum, [, kB]) => sum + (kB * 1024) / 1e6,
    0,
  );
}

export const residentMb = (pid) => megabytes(`/proc/${pid}/status`, /^VmRSS:\s+(\d+)/gm);
export const privateMb = (pid) =>
  megabytes(`/proc/${pid}/smaps_rollup`, /^Private_(?:Clean|Dirty):\s+(\d+)/gm);
export const parentOf = (pid) =>
  Number(/^PPid:\s+(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);

export function cpuMs(pid) {
  const tasks = fs.readdirSync(`/proc/${pid}/task`);
  return tasks.reduce(
    (sum, task) =>
      sum + Number.parseInt(fs.readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8')) / 1e6,
    0,
  );
}

const shown = (value) => (value === undefined ? '' : String(Number(value.toPrecision(3))));

export const HEADING =
  '| Work | Unit | Ours | Our p99 | Against | Its figure | Its p99 | Ratio | Target | Met |\n|---|---|---|---|---|---|---|---|---|---|';

/** Prints a row. `ours` and `theirs` are samples or one figure; `by` is what the ratio takes of ours. */
export function row(work, unit, ours, against, theirs, target, by = median) {
  const figures = (value) => (Array.isArray(value) ? [median(value), p99(value)] : [value, undefined]);
  const ratio = (Array.isArray(ours) ? by(ours) : ours) / figures(theirs)[0];
  const cells = [
    work,
    unit,
    ...figures(ours).map(shown),
    against,
    ...figures(theirs).map(shown),
    theirs === undefined ? '' : shown(ratio),
    target === undefined ? '' : `≤ ${target}`,
    target === undefined ? '' : ratio <= target ? 'yes' : '**no**',
  ];
  console.log(`| ${cells.join(' | ')} |`);
}
