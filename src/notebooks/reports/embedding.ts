/** Files as parts of a page, in slices, so that a large one is never whole in memory. */
import fs from 'node:fs';
import path from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { sniff, SNIFFED_BYTES } from '../../render/images.js';
import type { Piece } from '../../render/pieces.js';
import { KernelmuxError } from '../../replies/errors/index.js';
import { holdFile, type Held } from '../../sandbox/paths.js';
import type { Header } from '../../store/records.js';
import { isFile } from '../../util/files.js';
import { escaped } from '../../util/html.js';

const SLICE_BYTES = 65_536;
const MAX_PICTURE_BYTES = 50_000_000;

export function* slicesOf(file: string, encoding: 'utf8' | 'base64' = 'utf8'): Generator<string> {
  const [decoder, slice] = [new StringDecoder(encoding), Buffer.allocUnsafe(SLICE_BYTES)];
  const descriptor = fs.openSync(file, 'r');
  try {
    for (let size; (size = fs.readSync(descriptor, slice)) > 0;) yield decoder.write(slice.subarray(0, size));
    yield decoder.end();
  } finally {
    fs.closeSync(descriptor);
  }
}

export function* escapedParts(piece: Piece<unknown>): Generator<string> {
  for (const slice of 'text' in piece ? [piece.text] : slicesOf(piece.file)) yield escaped(slice);
}

/** An `img`, in which not even an SVG runs a script. False, with no parts, if the file is no picture. */
export function* pictureParts(file: string, label: string, width?: number): Generator<string, boolean> {
  if (!isFile(file)) return false;
  const start = Buffer.alloc(SNIFFED_BYTES);
  const descriptor = fs.openSync(file, 'r');
  try {
    fs.readSync(descriptor, start);
  } finally {
    fs.closeSync(descriptor);
  }
  const mime = sniff(start)?.mime;
  if (mime === undefined) return false;
  yield `<img alt="${escaped(label)}"${width ? ` width="${width}"` : ''} src="data:${mime};base64,`;
  yield* slicesOf(file, 'base64');
  yield '">';
  return true;
}

/** A picture that Markdown names. It must be in the session's folder, and no link may lead out of that. */
export function* namedPictureParts(
  header: Header,
  address: string,
  label: string,
): Generator<string, boolean> {
  const held = header.env.remote ? undefined : holdPicture(header, address);
  try {
    return held !== undefined && (yield* pictureParts(held.path, label));
  } finally {
    held?.close();
  }
}

function holdPicture({ sandbox, folder, cwd }: Header, address: string): Held | undefined {
  try {
    const held = holdFile(sandbox?.root ?? folder ?? cwd, path.resolve(cwd, decodeURI(address)));
    if (!held || held.stats.size <= MAX_PICTURE_BYTES) return held;
    held.close();
  } catch (error) {
    if (!(error instanceof KernelmuxError || error instanceof URIError || error instanceof TypeError))
      throw error;
  }
  return undefined;
}
