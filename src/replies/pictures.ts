/** Attaches a reply's images, within its limits. */
import fs from 'node:fs';
import type { Output } from '../api/schemas.js';
import type { Pictures } from '../files/pictures.js';
import { failureInWords, previews } from './errors/previews.js';
import { statOf } from '../util/files.js';
import type { Limits } from '../config/settings.js';
import type { Picture, Room } from '../render/images.js';
import { detailOf } from '../render/failure.js';

export interface Reply<Result> {
  result: Result;
  pictures: Picture[];
}

export interface Wanted {
  output: Output;
  cell: number;
  file: string;
  /** When there are too many, those of earlier turns are attached. */
  turn?: number;
}

/** Who draws a reply's pictures, for which session's id, and until what time of `performance.now()`. */
export interface Drawing {
  pictures: Pictures;
  session: string;
  deadline: number;
  signal: AbortSignal;
}

/** In the order of the outputs. One that is left out says so in its output's text. */
export async function attachPictures(
  wanted: Wanted[],
  { maxImages, maxImagePx }: Limits,
  roomBytes: number,
  drawing: Drawing,
): Promise<Picture[]> {
  const first = new Set(wanted.toSorted((a, b) => (a.turn ?? 0) - (b.turn ?? 0)).slice(0, maxImages));
  for (const { output, file } of wanted.filter((item) => !first.has(item)))
    output.text += output.mime === 'text/html' ? previews.pictureElsewhere(file) : ' (not attached)';
  const chosen = wanted.filter((item) => first.has(item));
  const pictures = new Map<Wanted, Picture>();
  let room = Math.floor(roomBytes * 0.75); // Base64 takes the rest.
  // Small ones go first, and leave what they do not need to the others.
  const bySize = chosen.toSorted((a, b) => (statOf(a.file)?.size ?? 0) - (statOf(b.file)?.size ?? 0));
  for (const [index, item] of bySize.entries()) {
    const { output, file } = item;
    const maxBytes = Math.floor(room / (bySize.length - index));
    const picture = await pictureOf(item, { maxPx: maxImagePx, maxBytes }, drawing).catch(detailOf);
    if (typeof picture === 'string') {
      output.text += ` (not attached: ${picture})`;
      continue;
    }
    pictures.set(item, picture);
    room -= picture.bytes.length;
    if (output.mime === 'image/svg+xml' && picture.mime === 'image/png')
      await keepRendering(output, file, picture);
  }
  return chosen.flatMap((item) => pictures.get(item) ?? []);
}

/** The picture, or why there is none. */
async function pictureOf(
  { file, cell }: Wanted,
  room: Room,
  { pictures, session, deadline, signal }: Drawing,
): Promise<Picture | string> {
  const { size: bytes, mtime } = fs.statSync(file);
  const open = (): fs.ReadStream => fs.createReadStream(file);
  const image = { session, name: file, bytes, modified: mtime.toISOString(), open };
  const drawn = await pictures.fit(image, room, deadline, signal);
  if (!drawn) return previews.pictureNotReady(cell);
  return 'failure' in drawn ? failureInWords(drawn.failure) : (drawn.result ?? previews.pictureTooLarge);
}

async function keepRendering(output: Output, svg: string, { bytes, mime }: Picture): Promise<void> {
  const path = svg.replace(/svg$/, 'png');
  try {
    await fs.promises.writeFile(path, bytes, { mode: 0o600 });
    Object.assign(output, { path, mime });
  } catch {
    // The SVG's own path still stands.
  }
}
