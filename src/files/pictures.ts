/** Fits image files to a reply. A drawing outlasts the call that asked for it, so that a later call finds it done. */
import { createHash } from 'node:crypto';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { Picture, Room } from '../render/images.js';
import { isFittingPng, MAX_CHECKED_BYTES } from '../render/png.js';
import type { WorkerPool } from '../render/pool.js';
import type { JobOutcome } from '../render/failure.js';
import { FailedPictures } from '../store/failed-pictures.js';
import { within } from '../util/time.js';

const MAX_REMEMBERED = 32;
/** A picture that was made smaller to fit is drawn again for a reply with this much more room. */
const MORE_ROOM = 1.25;

export interface ImageFile {
  /** The id of the session whose turn the drawing takes. */
  session: string;
  name: string;
  bytes: number;
  modified: string;
  open: () => Readable | Promise<Readable>;
}

/** The result is undefined for an image that cannot be made small enough. */
type Drawn = JobOutcome<Picture | undefined>;

interface Drawing {
  room: Room;
  outcome: Promise<Drawn>;
  isOver: boolean;
}

function suits({ room: had }: Drawing, drawn: Drawn, { maxPx, maxBytes }: Room): boolean {
  if ('failure' in drawn) return true;
  const { result } = drawn;
  if (had.maxPx !== maxPx || (result && result.bytes.length > maxBytes)) return false;
  return result?.mime === 'image/png' || maxBytes <= had.maxBytes * MORE_ROOM;
}

export class Pictures {
  /** The least recently used first. */
  private readonly drawings = new Map<string, Drawing>();
  private readonly failed: FailedPictures;

  constructor(
    home: string,
    private readonly workers: WorkerPool,
  ) {
    this.failed = new FailedPictures(home);
  }

  /** Undefined if it is not ready by the deadline, a time of `performance.now()`. */
  async fit(image: ImageFile, room: Room, deadline: number, signal: AbortSignal): Promise<Drawn | undefined> {
    if (/\.png$/i.test(image.name) && image.bytes <= Math.min(room.maxBytes, MAX_CHECKED_BYTES)) {
      const bytes = await buffer(await image.open());
      if (bytes.length <= room.maxBytes && (await isFittingPng(bytes, room.maxPx)))
        return { result: { mime: 'image/png', bytes } };
    }
    const { session, name, bytes, modified } = image;
    const key = createHash('sha256')
      .update(JSON.stringify([session, name, bytes, modified]))
      .digest('hex');
    const failure = this.failed.get(key);
    if (failure) return { failure };
    for (;;) {
      const drawing = this.drawings.get(key) ?? this.draw(key, image, room);
      this.remember(key, drawing);
      const drawn = await within(Math.max(0, deadline - performance.now()), drawing.outcome, signal);
      if (!drawn || suits(drawing, drawn, room)) return drawn;
      if (this.drawings.get(key) === drawing) this.drawings.delete(key);
    }
  }

  private draw(key: string, { session, open }: ImageFile, room: Room): Drawing {
    const outcome = this.workers.run(session, 'image', open, room).then((drawn) => {
      drawing.isOver = true;
      if (!('failure' in drawn)) return drawn;
      if (drawn.failure.kind === 'unavailable') this.drawings.delete(key);
      else this.failed.add(key, drawn.failure);
      return drawn;
    });
    const drawing: Drawing = { room, outcome, isOver: false };
    return drawing;
  }

  private remember(key: string, drawing: Drawing): void {
    this.drawings.delete(key);
    this.drawings.set(key, drawing);
    const over = [...this.drawings].filter(([, { isOver }]) => isOver);
    for (const [oldest] of over.slice(0, -MAX_REMEMBERED)) this.drawings.delete(oldest);
  }
}
