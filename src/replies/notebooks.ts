/** Replies about users' notebook files: reading, editing and running them. */
import type { CellResult } from '../api/schemas.js';
import type { EditResult } from '../api/tools/edit-notebook.js';
import type { NotebookPage } from '../api/tools/read-notebook.js';
import type { Consequences, Edited, Runnable, Written } from '../notebooks/document/types.js';
import { clip } from '../outputs/text.js';
import { cellsOfBatch, goesOn, isOver, nextInBatch } from '../sessions/batches.js';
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
  const shown = cells.map(
    ({ cell, id, type, code_cell: code, source, part, parts = 1, title, tags, output }) => {
      const kind = code === undefined ? type : `code cell ${code}`;
      const tag = [
        `cell ${cell}: id ${id}`,
        kind,
        title && `title ${quoted(title)}`,
        tags && `tags ${tags.join(' ')}`,
        part && `part ${part} of ${parts}`,
      ];
      return [
        `[${tag.filter(Boolean).join(', ')}]`,
        source,
        ...(output ? ['[stored output]', output] : []),
      ].join('\n');
    },
  );
  const end = next === undefined ? '[end]' : `[more at offset ${next}]`;
  return [`[${path}: ${facts.filter(Boolean).join(', ')}]`, ...shown, end].join('\n');
}

export function editResult(
  path: string,
  edited: Written<Edited> & { isNew: boolean; backup?: string; wasLinked?: boolean },
  unknownSession?: string,
): EditResult {
  const { version, total, size, isNew, edits, cleared, consequences, backup, wasLinked } = edited;
  const { dependents } = consequences ?? {};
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
    warning:
      sentences(
        !consequences && 'Which later cells depend on these is worked out only for Python.',
        wasLinked && 'The file had other hard links, which keep the old content.',
        isNew &&
          unknownSession !== undefined &&
          `There is no session ${quoted(unknownSession)}, so a relative path started from the workspace.`,
      ) || undefined,
    hint: consequences && !isNew ? runHint(path, consequences) : undefined,
  };
}

function runHint(path: string, { due, canRunAlone }: Consequences): string | undefined {
  if (due.length === 0) return undefined;
  const ranges = rangesOf(due);
  const stores = /\.ipynb$/i.test(path) ? ', and save_outputs stores the outputs' : '';
  return canRunAlone && ranges.length <= MAX_DEPENDENTS
    ? `In a session that has run the other cells, run_notebook with cells "${ranges.join(',')}" runs the changed ones and their dependents${stores}.`
    : `run_notebook runs it from the top${stores}. Run alone, the changed cells could work on values that were changed already.`;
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
      `Later cells that depend on the change, as far as their code shows: ${later.join('; ')}${more ? `; and ${more} more` : ''}.`,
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

/** It raised, as its tag says that it will. */
export function isExpected({ spec, outcome }: Cell): boolean {
  return spec.batch?.goesOn === 'tagged' && outcome?.cause?.kind === 'exception';
}

/** What the reply about a cell says of the notebook that it came from. */
export function notebookRunFields(
  state: SessionState,
  cell: Cell,
): Pick<CellResult, 'errors' | 'more_errors' | 'expected' | 'saved'> {
  const { batch } = cell.spec;
  if (batch?.file === undefined) return {};
  const errors = cellsOfBatch(state, batch.first).flatMap((each) => {
    const { number, spec, outcome } = each;
    if (number >= cell.number || outcome?.cause?.kind !== 'exception') return [];
    const { name, value } = outcome.cause;
    const message = clip(value ? `${name}: ${value}` : name, ERROR_CHARS).text;
    return [
      {
        cell: number,
        code_cell: spec.batch?.index ?? 0,
        message,
        expected: isExpected(each) || undefined,
      },
    ];
  });
  const stored =
    nextInBatch(state, cell)?.startedAt === undefined ? state.storedOutputs.get(batch.first) : undefined;
  return {
    errors: errors.length > 0 ? errors.slice(0, MAX_ERRORS) : undefined,
    more_errors: Math.max(0, errors.length - MAX_ERRORS) || undefined,
    expected: isExpected(cell) || undefined,
    saved: stored?.cells
      ? {
          path: stored.file,
          cells: stored.cells,
          version: stored.version,
          backup: stored.backup,
        }
      : undefined,
  };
}

export function notebookRunWarning(state: SessionState, cell: Cell): string | undefined {
  const first = cell.spec.batch?.first ?? 0;
  return state.outputSaves.has(first) && isOver(state, first)
    ? `The outputs are still being stored. Call wait with cell ${cell.number} to see that they were.`
    : undefined;
}

/** For the cell that a notebook ended on. `later` cells did not run. */
export function endedHint(state: SessionState, cell: Cell, later: number): string | undefined {
  const { index, first = 0 } = cell.spec.batch ?? {};
  if (index === undefined) return undefined;
  if (later === 0)
    return cell.outcome?.status === 'error' && goesOn(cell) ? 'The notebook has run to its end.' : undefined;
  const keep = state.storedOutputs.get(first)?.cells ? ' They keep their old outputs in the file.' : '';
  if (cell.outcome?.status === 'skipped')
    return `${count(later, 'later cell')} did not run either; run_notebook with cells "${index}-" goes on from this one.${keep}`;
  return `The ${count(later, 'later cell')} did not run; run_notebook with cells "${index + 1}-" goes on after this one.${keep}`;
}
