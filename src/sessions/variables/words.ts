/** Checkpoints and variables, as messages tell of them. */
import { count, quoted, some } from '../../util/format.js';
import type { Missing } from '../../store/records.js';
import { EMPTY, FORKED, type Timeline } from './timeline.js';

export interface Variable {
  name: string;
  type: string;
  shape?: number[];
  size_bytes?: number;
  preview?: string;
  cell?: number;
}

const MAIN_VARIABLES = 8;

export function stateInWords(state: number): string {
  if (state === FORKED) return 'when the session was forked';
  return state === EMPTY ? 'with no cell run' : `after cell ${state}`;
}

/** Runs of numbers are joined: "cells 1-4, 7". */
export function cellsInWords(cells: number[]): string {
  const runs: [number, number][] = [];
  for (const cell of cells) {
    const last = runs.at(-1);
    if (last?.[1] === cell - 1) last[1] = cell;
    else runs.push([cell, cell]);
  }
  const parts = runs.map(([first, last]) => (first === last ? String(first) : `${first}-${last}`));
  return `cell${cells.length === 1 ? '' : 's'} ${some(parts, 50)}`;
}

export function choicesInWords({ cells, labels }: Timeline): string {
  const choices = [
    cells.length > 0 && `after ${cellsInWords(cells)}`,
    labels.length > 0 && `labelled ${some(labels.map(quoted), 30)}`,
  ].filter(Boolean);
  const when = 'Variables are saved in pauses between cells, or when you call checkpoint.';
  if (choices.length === 0) return `This session has no checkpoints yet. ${when}`;
  return `There are checkpoints ${choices.join('; and ')}. Pass one as checkpoint. ${when}`;
}

export function missingInWords(heading: string, missing: Missing[]): string | undefined {
  const each = ({ name, why, cell }: Missing): string => `${name} (${cell ? `cell ${cell}: ` : ''}${why})`;
  return missing.length > 0 ? `${heading}: ${some(missing.map(each))}.` : undefined;
}

export function kindInWords({ type, shape }: Pick<Variable, 'type' | 'shape'>): string {
  return shape ? `${type} ${shape.join('×')}` : type;
}

/** The largest first. Data has a size, and modules and definitions have none. */
export function mainVariables(variables: Variable[], total: number): string {
  if (total === 0) return 'no variables';
  const main = variables
    .toSorted((a, b) => (b.size_bytes ?? -1) - (a.size_bytes ?? -1))
    .slice(0, MAIN_VARIABLES)
    .map((variable) => `${variable.name} (${kindInWords(variable)})`);
  return main.join(', ') + (total > main.length ? ` and ${count(total - main.length, 'other')}` : '');
}

export function sentences(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}
