/** Reads the code cells of a notebook or script, as people really have them. */
import fs from 'node:fs';
import path from 'node:path';
import { holdFile } from '../sandbox/paths.js';
import { fail, messageOf, problems } from '../replies/errors/index.js';
import { decodeText, namesIn, statOf } from '../util/files.js';
import { isRecord, listOf, recordOf, stringOf } from '../util/values.js';
import { size } from '../util/format.js';
import { textOf } from '../outputs/display.js';
import { scriptCells } from './script.js';

export interface Source {
  /** In lower case, if the file says. */
  language?: string;
  /** `skip` is the notebook's own `skip-execution` tag. */
  cells: { code: string; skip: boolean }[];
}

const MAX_BYTES = 250_000_000;

/** With a `root`, no link may lead out of it. */
export function readNotebook(file: string, root?: string): Source {
  if (root === undefined) return read(file, file);
  const held = holdFile(root, file);
  try {
    return read(file, held?.path);
  } finally {
    held?.close();
  }
}

function read(file: string, place: string | undefined): Source {
  const stats = place === undefined ? undefined : statOf(place);
  if (place === undefined || !stats?.isFile()) {
    const nearby = namesIn(path.dirname(file)).filter((name) => /\.(ipynb|py)$/i.test(name));
    fail(problems.noSuchFile(file, path.basename(file), nearby));
  }
  const refuse = (fault: string): never => fail(problems.badNotebook(file, fault));
  if (stats.size > MAX_BYTES)
    refuse(`it is ${size(stats.size)}, past the limit of ${size(MAX_BYTES)}; clear its outputs first`);
  const text = decode(fs.readFileSync(place)) ?? refuse('it is not UTF-8 or UTF-16 text; save it as UTF-8');
  if (/\.py$/i.test(file)) {
    return {
      language: 'python',
      cells: scriptCells(text.replace(/\r\n?/g, '\n')).map((code) => ({ code, skip: false })),
    };
  }

  let notebook: Record<string, unknown>;
  try {
    notebook = recordOf(JSON.parse(text));
  } catch (error) {
    if (!/\.ipynb$/i.test(file)) refuse('it is neither an .ipynb nor a .py file');
    return refuse(
      /^<{7} /m.test(text)
        ? 'it has unresolved merge conflicts'
        : `it is not valid JSON (${messageOf(error).slice(0, 200)})`,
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
      { code: textOf(cell.source), skip: listOf(recordOf(cell.metadata).tags).includes('skip-execution') },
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
