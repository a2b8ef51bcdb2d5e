/** Replies about users' notebook files: reading, editing and running them. */
import type { CellResult } from '../api/schemas.js';
import type { EditResult } from '../api/tools/edit-notebook.js';
import type { NotebookPage } from '../api/tools/read-notebook.js';
import type { Edited, Runnable, Written } from '../notebooks/document/types.js';
import { clip } from '../outputs/text.js';
import { batchEnd, cellsOfBatch, goesOn, isOver, nextInBatch } from '../sessions/batches.js';
import type { Cell, SessionState } from '../sessions/state.js';
import { count, quoted, some } from '../util/format.js';
import { nameInWords, rangesOf, sentences } from './errors/phrases.js';

const MAX_DEPENDENTS = 50;
const MAX_ERRORS = 20;
const ERROR_CHARS = 200;
const DONE = { replace: 'replaced', insert: 'inserted', delete: 'deleted', move: 'moved' };

export function pageText(page: NotebookPage): string {
  const { path, version, language, kernelspec, total_cells: total, cells, next_offset: next } = page;
  const facts = [
    count(total, 'cell'),
    language,
    kernelspec && `kernelspec ${kernelspec}`,
    `version ${version}`,
  ];
  const shown = cells.map(({ cell, id, type, code_cell: code, source, part, parts = 1, tags, output }) => {
    const kind = code === undefined ? type : `code cell ${code}`;
    const tag = [
      `cell ${cell}: id ${id}`,
      kind,
      tags && `tags ${tags.join(' ')}`,
      part && `part ${part} of ${parts}`,
    ];
    return [
      `[${tag.filter(Boolean).join(', ')}]`,
      source,
      ...(output ? ['[stored output]', output] : []),
    ].join('\n');
  });
  const end = next === undefined ? '[end]' : `[more at offset ${next}]`;
  return [`[${path}: ${facts.filter(Boolean).join(', ')}]`, ...shown, end].join('\n');
}

export function editResult(
  path: string,
  edited: Written<Edited> & { isNew: boolean; backup?: string },
): EditResult {
  const { version, total, size, isNew, edits, cleared, dependents, backup } = edited;
  const due = [...edits, ...(dependents ?? [])].flatMap(({ code_cell: code }) => code ?? []);
  const cells = rangesOf([...new Set(due)].sort((a, b) => a - b));
  const outputs = /\.ipynb$/i.test(path) ? ', and save_outputs stores their outputs' : '';
  return {
    ok: true,
    path,
    version,
    total_cells: total,
    created: isNew || undefined,
    changed: size !== undefined,
    edits,
    outputs_cleared: cleared.length > 0 ? cleared : undefined,
    dependents: dependents
      ?.slice(0, MAX_DEPENDENTS)
      .map((each) => ({ ...each, reads: each.reads.map(nameInWords) })),
    more_dependents: Math.max(0, (dependents?.length ?? 0) - MAX_DEPENDENTS) || undefined,
    backup,
    warning: dependents ? undefined : 'Which later cells depend on these is worked out only for Python.',
    hint:
      size !== undefined && !isNew && cells.length > 0 && cells.length <= MAX_DEPENDENTS
        ? `In a session that has run the cells before them, run_notebook with cells "${cells.join(',')}" runs these${outputs}.`
        : undefined,
  };
}

export function editText(result: EditResult): string {
  const {
    path,
    version,
    total_cells: total,
    created,
    changed,
    edits,
    dependents = [],
    more_dependents: more,
  } = result;
  const { outputs_cleared: cleared, backup, warning, hint } = result;
  const place = ({ id, cell }: { id: string; cell?: number }): string =>
    cell === undefined ? id : `${id} (cell ${cell})`;
  const done = edits.map((edit) => `${DONE[edit.action]} ${place(edit)}`);
  const later = dependents.map((each) => `${place(each)} by ${some(each.reads, 4)}`);
  return [
    changed
      ? `${created ? 'Created' : 'Edited'} ${path}${done.length > 0 ? `: ${some(done, 100)}` : ''}. It has ${count(total, 'cell')}; version ${version}.`
      : `${path} was so already, and is unchanged; version ${version}.`,
    cleared && `Old outputs are gone from ${some(cleared)}.`,
    later.length > 0 &&
      `Later cells that depend on the change: ${later.join('; ')}${more ? `; and ${more} more` : ''}.`,
    backup && `The earlier version is ${backup}`,
    warning && `[warning: ${warning}]`,
    hint,
  ]
    .filter(Boolean)
    .join('\n');
}

/** What a run leaves out of its file. */
export function leftOutInWords({ skipped, unknown, unknownCount, proseLeftOut }: Runnable): string {
  const named = unknown.map(({ cell, type }) => `cell ${cell} (${quoted(type)})`).join(', ');
  return sentences(
    skipped > 0 && `Left out ${count(skipped, 'cell')} tagged skip-execution.`,
    unknownCount > 0 &&
      `Left out ${count(unknownCount, 'cell')} of a type that nbformat 4 does not know: ${named}${unknownCount > unknown.length ? ' and more' : ''}.`,
    proseLeftOut > 0 &&
      `The session's own notebook lacks ${count(proseLeftOut, 'Markdown cell')} of this one, for their size.`,
  );
}

/** What the reply about a cell says of the notebook that it came from. */
export function notebookRunFields(
  state: SessionState,
  cell: Cell,
): Pick<CellResult, 'errors' | 'more_errors' | 'saved'> {
  const { batch } = cell.spec;
  if (batch?.file === undefined) return {};
  const errors = cellsOfBatch(state, batch.first).flatMap(({ number, spec, outcome }) => {
    if (number >= cell.number || outcome?.cause?.kind !== 'exception') return [];
    const { name, value } = outcome.cause;
    const message = clip(value ? `${name}: ${value}` : name, ERROR_CHARS).text;
    return [
      {
        cell: number,
        code_cell: spec.batch?.index ?? 0,
        message,
        expected: spec.batch?.goesOn === 'tagged' || undefined,
      },
    ];
  });
  const stored =
    nextInBatch(state, cell)?.startedAt === undefined ? state.storedOutputs.get(batch.first) : undefined;
  return {
    errors: errors.length > 0 ? errors.slice(0, MAX_ERRORS) : undefined,
    more_errors: Math.max(0, errors.length - MAX_ERRORS) || undefined,
    saved: stored && {
      path: stored.file,
      cells: stored.cells,
      version: stored.version,
      backup: stored.backup,
    },
  };
}

export function notebookRunWarning(state: SessionState, cell: Cell): string | undefined {
  const first = cell.spec.batch?.first ?? 0;
  return state.outputSaves.has(first) && isOver(state, first)
    ? `The outputs are still being stored. Call wait with cell ${cell.number} to see that they were.`
    : undefined;
}

/** For the last cell of a notebook, where it raised and was allowed to. */
export function ranToEndHint(cell: Cell): string | undefined {
  if (cell.outcome?.status !== 'error' || !goesOn(cell) || batchEnd(cell) !== cell.number) return undefined;
  return `${cell.spec.batch?.goesOn === 'tagged' ? 'Its tag raises-exception expects that. ' : ''}The notebook has run to its end.`;
}
