const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

function extremesOf(values: unknown[]): number[] {
  return [1, -1].map((sign) => {
    let [best, most] = [0, -Infinity];
    for (const [index, value] of values.entries())
      if (typeof value === 'number' && sign * value > most) [best, most] = [index, sign * value];
    return best;
  });
}

/**
 * The indexes of about this share of the points, with the ends and with the extremes of each series.
 * Every nth point would show stripes in data that repeats.
 */
export function sampleOf(length: number, share: number, series: unknown[][]): number[] {
  const kept = new Set([0, length - 1, ...series.flatMap(extremesOf)]);
  return Array.from({ length }, (_, index) => index).filter(
    (index) => kept.has(index) || (index * GOLDEN_RATIO) % 1 < share,
  );
}
