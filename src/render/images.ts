/** Tells images by their content, and fits them to what a model takes. */
import type { Sharp } from 'sharp';

export interface Picture {
  mime: string;
  bytes: Buffer;
}

export interface Room {
  maxPx: number;
  maxBytes: number;
}

const SIGNATURES = [
  { mime: 'image/png', extension: 'png', start: /^\x89PNG\r\n/ },
  { mime: 'image/jpeg', extension: 'jpg', start: /^\xff\xd8\xff/ },
  { mime: 'image/gif', extension: 'gif', start: /^GIF8[79]a/ },
  { mime: 'image/webp', extension: 'webp', start: /^RIFF.{4}WEBP/s },
  { mime: 'image/svg+xml', extension: 'svg', start: /<(\w+:)?svg[\s>/]/ },
];

export const SNIFFED_BYTES = 4096;

export function sniff(bytes: Buffer): { mime: string; extension: string } | undefined {
  const start = bytes.toString('latin1', 0, SNIFFED_BYTES);
  const found = SIGNATURES.find((signature) => signature.start.test(start));
  return found && { mime: found.mime, extension: found.extension };
}

/**
 * A PNG or JPEG within both limits, if there is one. Every image is decoded whole, so a damaged one throws here
 * and not in the client. SVG comes as bytes, which leaves it no file or URL to refer to.
 */
export async function fitImage(
  bytes: Buffer,
  mostPx: number,
  mostBytes: number,
): Promise<Picture | undefined> {
  const { default: sharp } = await import('sharp');
  sharp.cache(false);
  sharp.concurrency(1);
  const mime = sniff(bytes)?.mime;
  const { width, height } = await sharp(bytes).metadata();
  const scaled = (px: number): Sharp =>
    sharp(bytes).autoOrient().resize(px, px, { fit: 'inside', withoutEnlargement: true });
  const onWhite = (px: number): Sharp => scaled(px).flatten({ background: 'white' });

  if (
    (mime === 'image/png' || mime === 'image/jpeg') &&
    Math.max(width, height) <= mostPx &&
    bytes.length <= mostBytes
  ) {
    await sharp(bytes).raw().toBuffer();
    return { mime, bytes };
  }
  if (mime !== 'image/jpeg') {
    const png = await onWhite(mostPx).png().toBuffer();
    if (png.length <= mostBytes) return { mime: 'image/png', bytes: png };
  }
  for (let px = Math.min(mostPx, Math.max(width, height)); px >= 16;) {
    const jpeg = await onWhite(px).jpeg({ quality: 80 }).toBuffer();
    if (jpeg.length <= mostBytes) return { mime: 'image/jpeg', bytes: jpeg };
    px = Math.floor(px * Math.min(0.9, Math.sqrt(mostBytes / jpeg.length)));
  }
  return undefined;
}
