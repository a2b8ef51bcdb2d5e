/** A fork keeps copies of the cells behind its variables, since its source may be shut down and pruned. */
import type { History } from '../store.js';
import type { Step } from './step.js';

/** They are numbered up to -1, which is also the state that a fork begins with. */
export function inheritanceOf({ lineage, header }: History, state: number): Step[] {
  const steps = lineage.stepsTo(state);
  const numbers = new Map(steps.map(({ cell }, index) => [cell, index - steps.length]));
  return steps.map(({ cell, from, rerun, ...step }, index) => {
    const [of, first] = [numbers.get(rerun?.of ?? 0), numbers.get(rerun?.first ?? 0)];
    return {
      ...step,
      cell: index - steps.length,
      from: from ?? { session: header.name, cell },
      rerun: rerun && of !== undefined && first !== undefined ? { ...rerun, of, first } : undefined,
    };
  });
}
