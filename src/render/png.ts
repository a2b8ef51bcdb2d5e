/** Checks a small PNG without an image library, at a cost that its size bounds. */
import { promisify } from 'node:util';
import zlib from 'node:zlib';

export const MAX_CHECKED_BYTES = 1_000_000;
const MAX_PIXEL_BYTES = 12_000_000;
const MAX_CHUNKS = 1000;
const SIGNATURE = '\x89PNG\r\n\x1a\n';
/** By colour type. A palette is left to the image library. */
const CHANNELS: Readonly<Record<number, number | undefined>> = { 0: 1, 2: 3, 4: 2, 6: 4 };
const LAST_FILTER = 4;

/** Undefined unless every checksum is right and the file ends where it should. */
function chunksOf(bytes: Buffer): { type: string; data: Buffer }[] | undefined {
  const chunks = [];
  for (let at = SIGNATURE.length; at < bytes.length;) {
    if (at + 12 > bytes.length || chunks.length >= MAX_CHUNKS) return undefined;
    const end = at + 8 + bytes.readUInt32BE(at);
    if (end + 4 > bytes.length || zlib.crc32(bytes.subarray(at + 4, end)) !== bytes.readUInt32BE(end))
      return undefined;
    chunks.push({ type: bytes.toString('latin1', at + 4, at + 8), data: bytes.subarray(at + 8, end) });
    at = end + 4;
  }
  return chunks;
}

/** True for a whole, plain 8-bit PNG with no side over `maxPx`. False says nothing: a worker then decides. */
export async function isFittingPng(bytes: Buffer, maxPx: number): Promise<boolean> {
  if (bytes.length > MAX_CHECKED_BYTES || bytes.toString('latin1', 0, 8) !== SIGNATURE) return false;
  const chunks = chunksOf(bytes) ?? [];
  const order = chunks.map(({ type }) => type).join(' ');
  const header = chunks[0]?.data;
  if (header?.length !== 13 || !/^IHDR( (tEXt|pHYs|sRGB|gAMA|cHRM|bKGD|tIME))*( IDAT)+ IEND$/.test(order))
    return false;
  const [width, height] = [header.readUInt32BE(0), header.readUInt32BE(4)];
  const channels = CHANNELS[header.readUInt8(9)];
  const isPlain = header[8] === 8 && header.readUIntBE(10, 3) === 0;
  if (!channels || !isPlain || width * height === 0 || Math.max(width, height) > maxPx) return false;
  const rowBytes = 1 + width * channels;
  const size = rowBytes * height;
  if (size > MAX_PIXEL_BYTES) return false;
  const packed = Buffer.concat(chunks.filter(({ type }) => type === 'IDAT').map(({ data }) => data));
  const options = { maxOutputLength: size, chunkSize: Math.max(size + 1, zlib.constants.Z_MIN_CHUNK) };
  const rows = await promisify(zlib.inflate)(packed, options).catch(() => undefined);
  if (rows?.length !== size) return false;
  for (let at = 0; at < size; at += rowBytes) if (rows.readUInt8(at) > LAST_FILTER) return false;
  return true;
}
