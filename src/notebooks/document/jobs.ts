/** What a worker does with a document. */
import { KernelmuxError } from '../../replies/errors/index.js';
import { readDocument } from './document.js';
import { pageOf } from './page.js';
import { editFile, storeOutputs } from './rewrite.js';
import { runnableOf } from './runnable.js';
import type { FileOptions, PageRequest, Refusal } from './types.js';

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

export const notebook = refusing((input, options: FileOptions & { cells?: string }) =>
  runnableOf(readDocument(input, options), options.cells),
);
export const notebookPage = refusing((input, options: FileOptions & PageRequest) =>
  pageOf(readDocument(input, options), options),
);
export const notebookEdit = refusing(editFile);
export const notebookOutputs = refusing(storeOutputs);
