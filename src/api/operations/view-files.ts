/** The files of a session's folder, for a viewer. */
import type { FileInfo, OpenFile } from '../../files/folder.js';
import { folderOf } from '../../files/open.js';
import { fail, problems } from '../../replies/errors/index.js';
import type { Call } from '../call.js';
import { sessionWithId } from '../common/lookup.js';

const MAX_FILES = 500;

export async function viewFolder(call: Call, id: string, path: string): Promise<FileInfo[]> {
  const folder = await folderOf(call.caller, sessionWithId(call, id).header);
  return (await folder.list(folder.nameOf(path), MAX_FILES))?.entries ?? [];
}

export async function openSessionFile(call: Call, id: string, path: string): Promise<OpenFile> {
  const folder = await folderOf(call.caller, sessionWithId(call, id).header);
  return (await folder.open(folder.nameOf(path))) ?? fail(problems.notFound('That file'));
}
