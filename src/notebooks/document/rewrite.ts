/** The jobs that give a file new bytes. Each reads those again, and refuses unless they hold the cells that were meant. */
import { fail, problems } from '../../replies/errors/index.js';
import { loggedOutputs } from '../../store/output-log.js';
import { listOf } from '../../util/values.js';
import { conflictOf, stampsOf } from './conflicts.js';
import { consequencesOf } from './dependents.js';
import { draftsOf, encodeLike, isScript, readDocument, versionOf } from './document.js';
import { Editor } from './edits.js';
import { digestOf, givenIdsOf } from './ids.js';
import { emptyIpynb } from './ipynb.js';
import { OutputAreas } from './output-area.js';
import { withoutBlankEnds } from './script.js';
import type {
  Document,
  DraftCell,
  Edited,
  EditRequest,
  FileOptions,
  OutputsRequest,
  Refusal,
  Rewritten,
} from './types.js';
import { withWidgetState } from './widget-metadata.js';

/** A file that is empty, or not there, is a notebook with no cells. */
export function editFile(given: Buffer, request: FileOptions & EditRequest): Edited | Refusal {
  const { name, edits, seen, observed } = request;
  const bytes = given.length > 0 || isScript(name) ? given : emptyIpynb(request.kernelspec);
  const document = readDocument(bytes, request);
  const conflict = conflictOf(document, request);
  if (conflict) return conflict;

  const editor = new Editor(document, isScript(name) ? withoutBlankEnds : (source) => source);
  const ids = edits.map((edit, index) => editor.apply(edit, index + 1));
  const { drafts, moved } = editor;
  const { result, cells } = rewritten(name, bytes, document, drafts, ids);
  const places = new Map(cells.map((cell, index) => [cell.id, { ...cell, number: index + 1 }]));
  const changed = document.cells.filter(({ id, digest }) => places.get(id)?.digest !== digest);
  const changesCode =
    result.bytes && [...changed, ...ids.flatMap((id) => places.get(id) ?? [])].some(({ isCode }) => isCode);
  const isPython = (document.language ?? 'python') === 'python';
  const before = stampsOf(document.cells);
  const known = new Set([
    ...seen.flatMap(([id, stamp]) => (before.get(id) === stamp ? id : [])),
    ...ids.filter((_, index) => edits[index]?.source !== undefined),
  ]);
  return {
    ...result,
    bytes: result.bytes ?? (bytes === given ? undefined : bytes),
    total: cells.length,
    edits: edits.map(({ action }, index) => {
      const id = ids[index] ?? '';
      return { action, id, cell: places.get(id)?.number, code_cell: places.get(id)?.codeCell };
    }),
    cleared: changed
      .filter(({ id, fields }) => places.has(id) && listOf(fields?.outputs).length > 0)
      .map(({ id }) => id),
    consequences: changesCode
      ? isPython
        ? consequencesOf(document.cells, drafts, cells, moved, observed)
        : undefined
      : { dependents: [], due: [], canRunAlone: true },
    seen: [...stampsOf(cells)].filter(([id]) => known.has(id)),
  };
}

export function storeOutputs(input: Buffer, request: FileOptions & OutputsRequest): Rewritten {
  const { name, versions, fileBytes, ran } = request;
  const bytes = input.subarray(0, fileBytes);
  if (!versions.includes(versionOf(bytes))) fail(problems.notebookChanged(name));
  const document = readDocument(bytes, request);
  const areas = new OutputAreas();
  for (const { cell, output } of loggedOutputs(input.subarray(fileBytes))) areas.add(cell, output);
  const numbers = new Map(ran.map(({ cell, index }) => [index, cell]));
  const drafts = draftsOf(document).map((draft, index) => {
    const count = numbers.get(document.cells[index]?.codeCell ?? 0);
    return count === undefined ? draft : { ...draft, run: { count, outputs: areas.outputsOf(count) } };
  });
  const withCells = (cells: DraftCell[]): string =>
    withWidgetState(document.withCells(cells), areas.widgetModels);
  return rewritten(name, bytes, { ...document, withCells }, drafts).result;
}

/** `edited` has the id of each edit's cell. */
function rewritten(
  name: string,
  old: Buffer,
  document: Document,
  drafts: DraftCell[],
  edited: string[] = [],
): { result: Rewritten; cells: Document['cells'] } {
  const bytes = encodeLike(old, document.withCells(drafts));
  const meant = drafts.map(({ type, source }) => digestOf(type, source));
  const { cells: found, version } = readDocument(bytes, { name, givenIds: [] });
  const wrong = meant.findIndex((digest, index) => found[index]?.digest !== digest);
  if (wrong >= 0 || found.length !== meant.length)
    fail(problems.cellWouldSplit(name, edited.lastIndexOf(drafts.at(wrong)?.id ?? '') + 1));
  const cells = found.map((cell, index) => ({ ...cell, id: drafts[index]?.id ?? cell.id }));
  const result = {
    bytes: bytes.equals(old) ? undefined : bytes,
    version,
    before: document.version,
    givenIds: givenIdsOf(cells),
  };
  return { result, cells };
}
