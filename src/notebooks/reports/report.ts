/** What a report holds, whatever its format. */
import type { Difference, Requirements } from '../../replies/report.js';
import type { SliceStep } from '../../sessions/lineage/index.js';
import type { History } from '../../sessions/store.js';
import { cellsOf, type Item } from './outline.js';

export interface Report {
  history: History;
  outline: Item[];
  /** The outline's cells and those that they need, in the order to run. A restore can make one run twice. */
  steps: SliceStep[];
  requirements: Requirements;
  /** Absent if it was not replayed. */
  differences?: Difference[];
}

/** One of the outline's cells, with what stands above it. */
export interface Section {
  prose: string[];
  /** The cells that run before it, are not chosen, and are in no earlier section. */
  supporting: SliceStep[];
  step: SliceStep;
}

export interface Layout {
  opening: string[];
  sections: Section[];
  closing: string[];
}

/** A file that is run has its cells in `running` order. Prose then moves with the cell below it, but for the title. */
export function layoutOf(
  { outline, steps }: Pick<Report, 'outline' | 'steps'>,
  order: 'outline' | 'running',
): Layout {
  const chosen = chosenOf({ outline, steps });
  const places = new Map(steps.flatMap((step, place) => (chosen.has(step) ? [[step.cell, place]] : [])));
  const sections = new Map<number, Section>();
  let next = 0;
  for (const cell of order === 'running' ? places.keys() : cellsOf(outline)) {
    const place = places.get(cell) ?? -1;
    const step = steps[place];
    if (!step) continue;
    const supporting = steps.slice(next, place).filter((each) => !chosen.has(each));
    sections.set(cell, { prose: [], supporting, step });
    next = Math.max(next, place);
  }
  const [first] = outline;
  const opening = typeof first === 'string' ? [first] : [];
  const closing: string[] = [];
  for (const item of outline.slice(opening.length)) {
    if (typeof item === 'string') closing.push(item);
    else sections.get(item)?.prose.push(...closing.splice(0));
  }
  return { opening, sections: [...sections.values()], closing };
}

/** The steps whose output is shown, in the order to run. */
export function chosenOf({ outline, steps }: Pick<Report, 'outline' | 'steps'>): Set<SliceStep> {
  const left = new Set(cellsOf(outline));
  return new Set(steps.filter(({ cell }) => left.delete(cell)));
}

export function isOutOfOrder(report: Report): boolean {
  const named = cellsOf(report.outline);
  return [...chosenOf(report)].some(({ cell }, index) => cell !== named[index]);
}

/** It came to its own end, and was not stopped. */
export function hasEnded({ status }: SliceStep): boolean {
  return status === 'ok' || status === 'error';
}
