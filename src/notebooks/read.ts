/** Reads a notebook or script that is to be run. */
import fs from 'node:fs';
import path from 'node:path';
import { firstNames } from '../files/local.js';
import { MAX_SUGGESTED_FROM } from '../files/open.js';
import { detailOf } from '../render/failure.js';
import { parseNotebook, type Source } from '../render/notebook.js';
import type { WorkerPool } from '../render/pool.js';
import { fail, problems } from '../replies/errors/index.js';
import { failureInWords } from '../replies/errors/previews.js';
import { holdFile, type Held } from '../sandbox/paths.js';
import { statOf } from '../util/files.js';
import { size } from '../util/format.js';

const MAX_BYTES = 250_000_000;
/** A file up to this size is parsed sooner than a worker starts, whatever is in it. */
const SMALL_BYTES = 200_000;
const CHUNK_BYTES = 256 * 1024;

export interface NotebookFile {
  file: string;
  /** If given, no link may lead out of it. */
  root: string | undefined;
  /** The session whose turn with the workers it takes. */
  session: string;
}

/** A small file is read at once, and any other by a worker. */
export function readNotebook(
  { file, root, session }: NotebookFile,
  workers: WorkerPool,
): Source | Promise<Source> {
  const held: Held | undefined =
    root === undefined ? { path: file, close: () => undefined } : holdFile(root, file);
  const stats = held && statOf(held.path);
  if (!held || !stats?.isFile()) return failMissing(file);
  const refuse = (fault: string): never => fail(problems.badNotebook(file, fault));
  if (stats.size > MAX_BYTES) {
    held.close();
    refuse(`it is ${size(stats.size)}, past the limit of ${size(MAX_BYTES)}; clear its outputs first`);
  }
  if (stats.size > SMALL_BYTES) {
    const open = (): fs.ReadStream =>
      fs.createReadStream(held.path, { end: MAX_BYTES, highWaterMark: CHUNK_BYTES });
    return workers.run(session, 'notebook', open, { name: file }).then((outcome) => {
      held.close();
      return 'failure' in outcome ? refuse(failureInWords(outcome.failure)) : outcome.result;
    });
  }
  let bytes: Buffer;
  try {
    bytes = fs.readFileSync(held.path);
  } finally {
    held.close();
  }
  try {
    return parseNotebook(bytes, file);
  } catch (error) {
    return refuse(detailOf(error));
  }
}

async function failMissing(file: string): Promise<never> {
  const { names } = await firstNames(path.dirname(file), MAX_SUGGESTED_FROM).catch(() => ({ names: [] }));
  const nearby = names.filter((name) => /\.(ipynb|py)$/i.test(name));
  fail(problems.noSuchFile(file, path.basename(file), nearby));
}
