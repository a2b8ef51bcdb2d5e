/** Several texts and files as the input of one job. */
import fs from 'node:fs';
import { statOf } from '../util/files.js';

export type Piece<Kind> = { kind: Kind } & ({ text: string } | { file: string });

export interface Sized<Kind> {
  kind: Kind;
  bytes: number;
}

/** A file that is gone is empty. */
export function bytesIn(piece: Piece<unknown>): number {
  return 'text' in piece ? Buffer.byteLength(piece.text) : (statOf(piece.file)?.size ?? 0);
}

/** The input to send, and the sizes by which the worker splits it again. */
export function joined<Kind>(pieces: Piece<Kind>[]): {
  open: () => AsyncIterable<Uint8Array>;
  sizes: Sized<Kind>[];
} {
  const sized = pieces.map((piece) => ({ piece, bytes: bytesIn(piece) }));
  async function* open(): AsyncIterable<Uint8Array> {
    for (const { piece, bytes } of sized) {
      if ('text' in piece) yield Buffer.from(piece.text);
      else if (bytes > 0) yield* fs.createReadStream(piece.file, { end: bytes - 1 });
    }
  }
  return { open, sizes: sized.map(({ piece: { kind }, bytes }) => ({ kind, bytes })) };
}

export function split<Kind>(input: Buffer, sizes: Sized<Kind>[]): { kind: Kind; content: Buffer }[] {
  let offset = 0;
  return sizes.map(({ kind, bytes }) => ({ kind, content: input.subarray(offset, (offset += bytes)) }));
}
