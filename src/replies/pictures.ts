/** Attaches a reply's images, within its limits. */
import fs from 'node:fs/promises';
import type { Output } from '../api/schemas.js';
import { messageOf } from './errors/index.js';
import { statOf } from '../util/files.js';
import type { Limits } from '../config/settings.js';
import { fitImage, type Picture } from '../render/images.js';

export interface Reply<Result> {
  result: Result;
  pictures: Picture[];
}

export interface Wanted {
  output: Output;
  file: string;
  /** When there are too many, those of earlier turns are attached. */
  turn?: number;
}

/** In the order of the outputs. One that is left out says so in its output's text. */
export async function attachPictures(
  wanted: Wanted[],
  { maxImages, maxImagePx }: Limits,
  roomBytes: number,
): Promise<Picture[]> {
  const first = new Set(wanted.toSorted((a, b) => (a.turn ?? 0) - (b.turn ?? 0)).slice(0, maxImages));
  for (const item of wanted) if (!first.has(item)) item.output.text += ' (not attached)';
  const chosen = wanted.filter((item) => first.has(item));
  const pictures = new Map<Wanted, Picture>();
  let room = Math.floor(roomBytes * 0.75); // Base64 takes the rest.
  // Small ones go first, and leave what they do not need to the others.
  const bySize = chosen.toSorted((a, b) => (statOf(a.file)?.size ?? 0) - (statOf(b.file)?.size ?? 0));
  for (const [index, item] of bySize.entries()) {
    const { output, file } = item;
    try {
      const picture = await fitImage(await fs.readFile(file), maxImagePx, room / (bySize.length - index));
      pictures.set(item, picture);
      room -= picture.bytes.length;
      if (output.mime === 'image/svg+xml' && picture.mime === 'image/png')
        await keepRendering(output, file, picture);
    } catch (error) {
      output.text += ` (not attached: ${messageOf(error).split('\n', 1).join('').slice(0, 200).toWellFormed()})`;
    }
  }
  return chosen.flatMap((item) => pictures.get(item) ?? []);
}

async function keepRendering(output: Output, svg: string, { bytes, mime }: Picture): Promise<void> {
  const path = svg.replace(/svg$/, 'png');
  try {
    await fs.writeFile(path, bytes, { mode: 0o600 });
    Object.assign(output, { path, mime });
  } catch {
    // The SVG's own path still stands.
  }
}
