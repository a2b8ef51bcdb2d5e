/** Reads an `.ipynb` as people really have them. */
import { detailOf } from '../../render/failure.js';
import { isRecord, listOf, recordOf, stringOf } from '../../util/values.js';
import { ipynbWithCells } from './ipynb-writer.js';
import type { ParsedCell, ParsedFile } from './types.js';

const MAX_NAME_CHARS = 100;

function refuse(fault: string): never {
  throw new Error(fault);
}

export function withNewlines(text: string): string {
  return text.replace(/\r\n?/g, '\n');
}

/** Throws what is wrong with the file. */
export function parseIpynb(text: string, name: string): ParsedFile {
  let notebook: Record<string, unknown>;
  try {
    notebook = recordOf(JSON.parse(text));
  } catch (error) {
    if (!/\.ipynb$/i.test(name)) refuse('it is neither an .ipynb nor a .py file');
    if (text.trim() === '') refuse('it is empty');
    return refuse(
      /^<{7} /m.test(text)
        ? 'it has unresolved merge conflicts'
        : `it is not valid JSON (${detailOf(error)})`,
    );
  }
  const version =
    typeof notebook.nbformat === 'object' && notebook.nbformat ? NaN : Number(notebook.nbformat ?? 4);
  if (version !== 4)
    refuse(`it is nbformat ${version}, and only 4 is read; convert it with jupyter nbconvert --to notebook`);
  if (!Array.isArray(notebook.cells)) refuse('it has no list of cells');

  const cells = listOf(notebook.cells).map(cellOf);
  const { kernelspec, language_info: info, kernelmux } = recordOf(notebook.metadata);
  const short = (value: unknown): string | undefined => stringOf(value).slice(0, MAX_NAME_CHARS) || undefined;
  const language = short(recordOf(kernelspec).language) ?? short(recordOf(info).name);
  // Cells have ids from nbformat 4.5 on, and must have none before.
  const hasIds = typeof notebook.nbformat_minor === 'number' && notebook.nbformat_minor >= 5;
  return {
    cells,
    language: language?.toLowerCase().replace(/^i?python\d*$/, 'python'),
    kernelspec: short(recordOf(kernelspec).name),
    isExport: isRecord(kernelmux),
    withCells: (drafts) => ipynbWithCells(text, cells, drafts, hasIds),
  };
}

function cellOf(fields: unknown, index: number): ParsedCell {
  if (!isRecord(fields) || typeof fields.cell_type !== 'string') refuse(`cell ${index + 1} has no cell_type`);
  const isCode = fields.cell_type === 'code';
  const lines = [fields.source].flat();
  if (isCode && !lines.every((line) => typeof line === 'string'))
    refuse(`the source of cell ${index + 1} is not text`);
  return {
    type: fields.cell_type.slice(0, MAX_NAME_CHARS),
    source: withNewlines(lines.map(stringOf).join('')),
    tags: listOf(recordOf(fields.metadata).tags).filter((tag) => typeof tag === 'string'),
    isCode,
    fields,
  };
}

/** An empty notebook, laid out as Jupyter would. */
export function emptyIpynb(kernelspec: object): Buffer {
  const notebook = { cells: [], metadata: { kernelspec }, nbformat: 4, nbformat_minor: 5 };
  return Buffer.from(`${JSON.stringify(notebook, undefined, 1)}\n`);
}
