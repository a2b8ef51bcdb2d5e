/** The files that the home keeps for a session: its notebook, and each cell's full output and displays. */
import path from 'node:path';
import type { OpenFile } from '../../files/folder.js';
import { LocalFolder } from '../../files/local.js';
import { fail, problems } from '../../replies/errors/index.js';
import type { Session } from '../../sessions/session.js';
import { isFile, namesIn } from '../../util/files.js';
import type { Call } from '../call.js';
import { sessionWithId } from '../common/lookup.js';

export const FULL_OUTPUT = 'output.txt';
const MAX_LISTED = 50;

/** With none, the notebook is meant. */
export interface CellFile {
  cell: number;
  name: string;
}

/** For each of the caller's sessions, the files of its latest cells. */
export function listKeptFiles({ sessions, caller }: Call): { session: string; files: CellFile[] }[] {
  return sessions.of(caller).map(({ header, history: { paths } }) => {
    const cells = namesIn(paths.folder)
      .map(Number)
      .filter(Number.isInteger)
      .sort((a, b) => a - b);
    const files = cells.slice(-MAX_LISTED).flatMap((cell) =>
      namesIn(paths.cell(cell))
        .slice(0, MAX_LISTED)
        .map((name) => ({ cell, name })),
    );
    return { session: header.name, files };
  });
}

/** Its path, once it is up to date. Undefined if the caller has no such session or file. */
export async function findKeptFile(
  { sessions, caller }: Call,
  name: string,
  wanted?: CellFile,
): Promise<string | undefined> {
  const session = sessions.of(caller).find(({ header }) => header.name === name);
  const [folder, file] = session ? await placeOf(session, wanted) : [];
  return folder && file && isFile(path.join(folder, file)) ? path.join(folder, file) : undefined;
}

export async function openKeptFile(call: Call, id: string, wanted?: CellFile): Promise<OpenFile> {
  const [place, name] = await placeOf(sessionWithId(call, id), wanted);
  const folder = new LocalFolder(place);
  return (await folder.open(folder.nameOf(name))) ?? fail(problems.notFound('That file'));
}

async function placeOf(
  { history, notebook }: Session,
  wanted: CellFile | undefined,
): Promise<[folder: string, name: string]> {
  if (!wanted) {
    await notebook.flush();
    return [path.dirname(notebook.file), path.basename(notebook.file)];
  }
  const { cell, name } = wanted;
  if (name === FULL_OUTPUT && history.state.cells.has(cell)) history.outputOf(cell).syncTranscript();
  return [history.paths.cell(cell), name];
}
