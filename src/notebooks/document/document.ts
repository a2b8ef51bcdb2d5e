/** From a file's bytes to its document, and back. */
import { createHash } from 'node:crypto';
import { decodeText } from '../../util/files.js';
import { count, size } from '../../util/format.js';
import { withIds } from './ids.js';
import { parseIpynb } from './ipynb.js';
import { parseScript } from './script.js';
import type { Document, DraftCell, FileOptions } from './types.js';

/** What comes back to the supervisor is bounded too. */
const MAX_CODE_BYTES = 16_000_000;
const MAX_CODE_CELLS = 20_000;
const MAX_CELLS = 100_000;

export function isScript(name: string): boolean {
  return /\.py$/i.test(name);
}

export function versionOf(bytes: Uint8Array): string {
  return `v${createHash('sha256').update(bytes).digest('hex').slice(0, 11)}`;
}

/** Throws what is wrong with the file. */
export function readDocument(bytes: Buffer, { name, givenIds }: FileOptions): Document {
  const text = decode(bytes);
  if (text === undefined) throw new Error('it is not UTF-8 or UTF-16 text; save it as UTF-8');
  const file = isScript(name) ? parseScript(text) : parseIpynb(text, name);
  const code = file.cells.filter(({ isCode }) => isCode);
  const [amount, noun, limit] =
    code.length > MAX_CODE_CELLS
      ? [code.length, 'code cell', MAX_CODE_CELLS]
      : [file.cells.length, 'cell', MAX_CELLS];
  if (amount > limit)
    throw new Error(`it has ${count(amount, noun)}, past the limit of ${count(limit, 'cell')}; split it`);
  const codeBytes = code.reduce((sum, { source }) => sum + Buffer.byteLength(source), 0);
  if (codeBytes > MAX_CODE_BYTES)
    throw new Error(
      `it has ${size(codeBytes)} of code, past the limit of ${size(MAX_CODE_BYTES)}; keep data in files`,
    );
  return { ...file, cells: withIds(file.cells, givenIds), version: versionOf(bytes) };
}

/** The cells as they are, to be changed and written. */
export function draftsOf({ cells }: Document): DraftCell[] {
  return cells.map(({ id, type, source }, from) => ({ id, from, type, source }));
}

/** The encoding that a Python script names in its first two lines, unless that is a UTF. */
function declaredIn(bytes: Buffer): string | undefined {
  const name = /^(?:.*\n)?[ \t]*#.*coding[:=][ \t]*([\w-]+)/.exec(bytes.toString('latin1', 0, 400))?.[1];
  return name === undefined || /^utf/i.test(name) ? undefined : name.replace(/^latin.1$/i, 'latin1');
}

function decode(bytes: Buffer): string | undefined {
  const declared = declaredIn(bytes);
  try {
    return declared ? new TextDecoder(declared, { fatal: true }).decode(bytes) : decodeText(bytes);
  } catch {
    return undefined;
  }
}

/** Text in the encoding of the `old` bytes, with their byte order mark. Throws if it would not read the same. */
export function encodeLike(old: Buffer, text: string): Buffer {
  const [mark, declared] = [old.toString('hex', 0, 3), declaredIn(old)];
  let bytes: Buffer;
  if (/^(fffe|feff)/.test(mark)) bytes = Buffer.from(`\ufeff${text}`, 'utf16le');
  else if (mark === 'efbbbf') bytes = Buffer.from(`\ufeff${text}`);
  else bytes = Buffer.from(text, declared ? 'latin1' : 'utf8');
  if (mark.startsWith('feff')) bytes.swap16();
  if (decode(bytes) === text) return bytes;
  throw new Error(
    `its text cannot be written in the encoding that it names, ${declaredIn(bytes) ?? declared ?? ''}; save it as UTF-8`,
  );
}
