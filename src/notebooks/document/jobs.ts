/** What a worker does with a document. Nothing else in this folder does I/O. */
import fs from 'node:fs';
import { fail, KernelmuxError, problemOf } from '../../replies/errors/index.js';
import { readDocument } from './document.js';
import { pageOf } from './page.js';
import { editFile, storeOutputs } from './rewrite.js';
import { runnableOf } from './runnable.js';
import type { FileOptions, PageRequest, Refusal, Rewritten, Written } from './types.js';

function refusing<Options, Result>(job: (input: Buffer, options: Options) => Result) {
  return (input: Buffer, options: Options): Result | Refusal => {
    try {
      return job(input, options);
    } catch (error) {
      if (error instanceof KernelmuxError) return { refused: error.problem };
      throw error;
    }
  };
}

/** A large result would be whole in the supervisor's memory on its way to the disk. */
function writing<Options, Result extends Rewritten>(
  job: (input: Buffer, options: Options) => Result | Refusal,
) {
  return (input: Buffer, options: Options & { output: string }): Written<Result> | Refusal => {
    const outcome = job(input, options);
    if ('refused' in outcome) return outcome;
    const { bytes, ...result } = outcome;
    try {
      if (bytes) fs.writeFileSync(options.output, bytes, { mode: 0o600 });
    } catch (error) {
      fail(problemOf(error));
    }
    return { ...result, size: bytes?.length };
  };
}

export const notebook = refusing((input, options: FileOptions & { cells?: string }) =>
  runnableOf(readDocument(input, options), options.cells),
);
export const notebookPage = refusing((input, options: FileOptions & PageRequest) =>
  pageOf(readDocument(input, options), options),
);
export const notebookEdit = refusing(writing(editFile));
export const notebookOutputs = refusing(writing(storeOutputs));
