/** Reads and replaces a file that is the user's, and that another program may be writing. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { firstNames } from '../files/local.js';
import { MAX_SUGGESTED_FROM } from '../files/open.js';
import { fail, problems } from '../replies/errors/index.js';
import { holdFile, holdFolder, type Held } from '../sandbox/paths.js';
import type { FilePlace } from '../store/records.js';
import { statOf } from '../util/files.js';
import { size } from '../util/format.js';
import { discardOrphanDrafts, stampOf, writeWhole } from './file.js';

export const MAX_NOTEBOOK_BYTES = 250_000_000;
const CHUNK_BYTES = 256 * 1024;

export interface OpenFile extends Held {
  stats: fs.Stats;
}

/** Each chunk is gone when the next is asked for, so that a large file leaves no garbage. */
export async function* chunksOf(file: string): AsyncGenerator<Buffer> {
  const [handle, buffer] = [await fs.promises.open(file), Buffer.allocUnsafe(CHUNK_BYTES)];
  try {
    for (let total = 0; total <= MAX_NOTEBOOK_BYTES;) {
      const { bytesRead } = await handle.read(buffer);
      if (bytesRead === 0) return;
      total += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await handle.close();
  }
}

function unheld(file: string): Held {
  return { path: file, real: file, close: () => undefined };
}

/** A link that was put on the way since the path was checked could lead anywhere in the root. */
function checked<Kind extends Held>(held: Kind, real: string, { file }: FilePlace): Kind {
  if (held.real === real) return held;
  held.close();
  return fail(problems.notebookChanged(file));
}

/** Undefined unless a regular file is there. */
export function openFile(place: FilePlace): OpenFile | undefined {
  const { file, real, root } = place;
  const held = root === undefined ? unheld(real) : holdFile(root, real);
  const stats = held && statOf(held.path);
  if (!held || !stats?.isFile()) return undefined;
  if (stats.size <= MAX_NOTEBOOK_BYTES) return checked({ ...held, stats }, real, place);
  held.close();
  const limit = size(MAX_NOTEBOOK_BYTES);
  fail(
    problems.badNotebook(
      file,
      `it is ${size(stats.size)}, past the limit of ${limit}; clear its outputs first`,
    ),
  );
}

/** The folder that is to hold the file. It is made if need be. */
export function openFolder(place: FilePlace): Held {
  const folder = path.dirname(place.real);
  if (place.root !== undefined) return checked(holdFolder(place.root, folder, true), folder, place);
  fs.mkdirSync(folder, { recursive: true });
  return unheld(folder);
}

export async function failMissing(file: string): Promise<never> {
  const { names } = await firstNames(path.dirname(file), MAX_SUGGESTED_FROM).catch(() => ({ names: [] }));
  const nearby = names.filter((name) => /\.(ipynb|py)$/i.test(name));
  fail(problems.noSuchFile(file, path.basename(file), nearby));
}

/** Refuses a file that may not be replaced. A rename would get past its permissions. */
export function checkReplaceable({ file, real }: FilePlace): void {
  const stats = fs.lstatSync(real, { throwIfNoEntry: false });
  if (!stats) return;
  if (!stats.isFile()) fail(problems.notAFile(file));
  try {
    fs.accessSync(real, fs.constants.W_OK);
  } catch {
    fail(problems.readOnly(file));
  }
  if ((stats.mode & 0o222) === 0) fail(problems.readOnly(file));
}

export interface Content {
  digest: string;
  stats: fs.Stats;
}

/** What the file holds now, with a `copy` of that on the disk if one is named. Undefined if there is no file. */
export async function contentOf(place: FilePlace, copy?: string): Promise<Content | undefined> {
  const opened = openFile(place);
  if (!opened) return undefined;
  const hash = createHash('sha256');
  let target: fs.promises.FileHandle | undefined;
  try {
    target = copy === undefined ? undefined : await fs.promises.open(copy, 'wx', 0o600);
    for await (const chunk of chunksOf(opened.path)) {
      hash.update(chunk);
      await target?.writeFile(chunk);
    }
    await target?.sync();
    return { digest: hash.digest('hex'), stats: opened.stats };
  } finally {
    opened.close();
    await target?.close();
  }
}

/** Gives the file the bytes of `source` in one step, unless it no longer has the `old` content. A link to it stays a link. */
export async function replaceContent(
  place: FilePlace,
  old: Content | undefined,
  source: string,
): Promise<void> {
  const folder = openFolder(place);
  const target = path.join(folder.path, path.basename(place.real));
  const swap = async (draft: string): Promise<void> => {
    // The bytes are compared since some disks keep dates to two seconds, and the stamp covers the time that this takes.
    const stamp = stampOf(target);
    const isSame = old ? (await contentOf(place))?.digest === old.digest : stamp === undefined;
    if (!isSame || stampOf(target) !== stamp) fail(problems.notebookChanged(place.file));
    await fs.promises.rename(draft, target);
  };
  try {
    discardOrphanDrafts(folder.path);
    await writeWhole(folder.path, chunksOf(source), () => target, {
      rename: swap,
      like: old?.stats,
      flush: true,
    });
  } finally {
    folder.close();
  }
}
