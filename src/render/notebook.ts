/** Finds the code cells of a notebook or script, as people really have them. */
import { decodeText } from '../util/files.js';
import { count, size } from '../util/format.js';
import { isRecord, listOf, recordOf, stringOf } from '../util/values.js';
import { detailOf } from './failure.js';
import { scriptCells } from './script.js';

export interface Source {
  /** In lower case, if the file says. */
  language?: string;
  /** `skip` is the notebook's own `skip-execution` tag. */
  cells: { code: string; skip: boolean }[];
}

/** What comes back to the supervisor is bounded too. */
const MAX_CODE_BYTES = 16_000_000;
const MAX_CELLS = 20_000;

function refuse(fault: string): never {
  throw new Error(fault);
}

/** Throws what is wrong with the file. */
export function parseNotebook(bytes: Buffer, name: string): Source {
  const { language, cells } = parse(bytes, name);
  if (cells.length > MAX_CELLS)
    refuse(
      `it has ${count(cells.length, 'code cell')}, past the limit of ${count(MAX_CELLS, 'cell')}; split it`,
    );
  const codeBytes = cells.reduce((sum, { code }) => sum + Buffer.byteLength(code), 0);
  if (codeBytes > MAX_CODE_BYTES)
    refuse(
      `it has ${size(codeBytes)} of code, past the limit of ${size(MAX_CODE_BYTES)}; keep data in files`,
    );
  return { language: language?.slice(0, 100), cells };
}

function parse(bytes: Buffer, name: string): Source {
  const text = decode(bytes) ?? refuse('it is not UTF-8 or UTF-16 text; save it as UTF-8');
  if (/\.py$/i.test(name)) {
    return {
      language: 'python',
      cells: scriptCells(text.replace(/\r\n?/g, '\n')).map((code) => ({ code, skip: false })),
    };
  }

  let notebook: Record<string, unknown>;
  try {
    notebook = recordOf(JSON.parse(text));
  } catch (error) {
    if (!/\.ipynb$/i.test(name)) refuse('it is neither an .ipynb nor a .py file');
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

  const cells = listOf(notebook.cells).flatMap((cell, index) => {
    if (!isRecord(cell) || typeof cell.cell_type !== 'string')
      return refuse(`cell ${index + 1} has no cell_type`);
    if (cell.cell_type !== 'code') return [];
    if (![cell.source].flat().every((line) => typeof line === 'string'))
      refuse(`the source of cell ${index + 1} is not text`);
    return [
      {
        code: [cell.source].flat().join(''),
        skip: listOf(recordOf(cell.metadata).tags).includes('skip-execution'),
      },
    ];
  });
  const { kernelspec, language_info: info } = recordOf(notebook.metadata);
  const language = stringOf(recordOf(kernelspec).language) || stringOf(recordOf(info).name);
  return { language: language.toLowerCase() || undefined, cells };
}

/** A Python script may name another encoding in its first two lines. */
function decode(bytes: Buffer): string | undefined {
  const declared = /^(?:.*\n)?[ \t]*#.*coding[:=][ \t]*([\w-]+)/.exec(bytes.toString('latin1', 0, 400))?.[1];
  try {
    if (declared === undefined || /^utf/i.test(declared)) return decodeText(bytes);
    return new TextDecoder(declared.replace(/^latin.1$/i, 'latin1'), { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}
