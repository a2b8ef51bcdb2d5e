/** Users' notebooks and scripts. */
import { quoted, size, some } from '../../util/format.js';
import { nearest, problem } from './problem.js';

const UNCHANGED = 'No edit was made.';

export const notebooks = {
  stillReading: (file: string) =>
    problem(
      'session_busy',
      `The wait passed while ${file} was still being read, so none of its cells will run.`,
      'Repeat the call with a larger wait_s.',
    ),
  behindNotebook: (name: string) =>
    problem(
      'session_busy',
      `An earlier run_notebook is still reading its file for the session ${quoted(name)}, so nothing was done.`,
      'Repeat the call once that one has answered.',
    ),
  noSuchFile: (file: string, name: string, nearby: readonly string[]) =>
    problem(
      'file_not_found',
      `There is no file ${quoted(file)}.`,
      `${nearest(name, nearby)}A relative path starts from the session's folder.`,
    ),
  badNotebook: (file: string, fault: string) =>
    problem(
      'invalid_notebook',
      `${file} cannot be used: ${fault}.`,
      'Nothing ran, and it is unchanged. Mend the file, or send its code with execute.',
    ),
  nothingToRun: (file: string, leftOut: string) =>
    problem(
      'invalid_notebook',
      `${file} has no code to run.${leftOut && ` ${leftOut}`}`,
      'read_notebook shows its cells. A cell that is tagged skip-execution runs if cells names it by itself.',
    ),
  otherLanguage: (file: string, its: string, ours: string, missingKernelspec?: string) =>
    problem(
      'invalid_notebook',
      `${file} is in ${quoted(its)}, and the session runs ${ours}. Nothing ran.`,
      missingKernelspec === undefined
        ? 'Use a session whose env has that language.'
        : `Its kernelspec ${quoted(missingKernelspec)} is no env of that language here. Pass one from list_envs as env.`,
    ),
  notOurs: (file: string, edited: boolean) =>
    problem(
      'file_exists',
      `${file} ${edited ? 'was edited after this session saved it' : 'exists, and this session did not write it'}, so it was left as it is.`,
      'Save under another name.',
    ),
  notAFile: (file: string) =>
    problem('file_exists', `${file} is not a file, so it was left as it is.`, 'Use another name.'),
  readOnly: (file: string) =>
    problem(
      'file_read_only',
      `${file} is read-only, so it was left as it is.`,
      'Ask the user, or work on a copy.',
    ),
  notebookChanged: (file: string, cells: string[] = []) =>
    problem(
      'notebook_changed',
      `${file} has changed since it was read${cells.length > 0 ? `, at ${some(cells.map(quoted), 50)}` : ''}, so it was left as it is.`,
      'Another program, such as JupyterLab, may have saved it. Call read_notebook, and edit what it has now.',
    ),
  badEdit: (number: number, action: string, fault: string) =>
    problem(
      'invalid_arguments',
      `Edit ${number} (${action}) ${fault}. ${UNCHANGED}`,
      'replace takes id with source or type; insert takes source, type and after; delete takes id; move takes id and after.',
    ),
  unknownCellId: (number: number, id: string, wasDeleted: boolean, idOfNumber?: string) =>
    problem(
      'unknown_cell',
      `Edit ${number} names the cell ${quoted(id)}, which ${wasDeleted ? 'an earlier edit deletes' : 'the notebook does not have'}. ${UNCHANGED}`,
      idOfNumber === undefined
        ? 'read_notebook gives the ids. As after, "start" is the top.'
        : `Cells are named by id, and cell ${id} has ${quoted(idOfNumber)}.`,
    ),
  cellWouldSplit: (file: string, edit: number) =>
    problem(
      'invalid_arguments',
      `${edit > 0 ? `The cell of edit ${edit}` : 'A cell'} would not read back the same from ${file}. It leaves a string open, or has a line that a script would hold as "# %%", which starts a cell. ${UNCHANGED}`,
      'Close the string, change that line, or insert each cell by itself.',
    ),
  outputsNotKept: (limit: number) =>
    problem(
      'limit_exceeded',
      `They are past the limit of ${size(limit)}, or the disk was full.`,
      'Have the cells show less.',
    ),
};
