/**
 * The displays of a cell that have no text yet. The full output is written in order, so what
 * settles behind such a display is held back until it has.
 */
import type { Display, Entry } from '../outputs/types.js';
import { previews } from '../replies/errors/previews.js';

/** Past this, the full output goes on without the display's text. */
const MAX_HELD_CHARS = 4_000_000;
const ENTRY_CHARS = 200;

function sizeOf(entry: Entry): number {
  if (entry.kind === 'display') return ENTRY_CHARS + entry.display.text.length;
  return (
    ENTRY_CHARS +
    (entry.kind === 'stream' ? entry.text : entry.kind === 'error' ? entry.traceback : '').length
  );
}

export class PendingPreviews {
  readonly held: Entry[] = [];
  private heldChars = 0;
  /** By key, the oldest first. */
  private readonly displays = new Map<number, Display>();

  constructor(
    private readonly write: (entry: Entry) => void,
    /** Whether a reply could still show the display with this key. */
    private readonly isShown: (key: number) => boolean,
  ) {}

  get first(): Display | undefined {
    const [display] = this.displays.values();
    return display;
  }

  get(key: number): Display | undefined {
    return this.displays.get(key);
  }

  add(display: Display): void {
    if (display.pending) this.displays.set(display.pending.key, display);
  }

  /** `display` is what it has become. With none, it was cleared or replaced. */
  remove(key: number, display?: Display): void {
    this.displays.delete(key);
    for (const entry of this.held) {
      if (!display || entry.kind !== 'display' || entry.display.pending?.key !== key) continue;
      this.heldChars += display.text.length - entry.display.text.length;
      entry.display = display;
    }
    this.release();
  }

  /** Takes an entry that is final, and writes it in its turn. */
  settle(entry: Entry): void {
    this.held.push({ ...entry });
    this.heldChars += sizeOf(entry);
    this.release();
  }

  clear(): void {
    this.displays.clear();
    this.held.length = this.heldChars = 0;
  }

  private release(): void {
    for (let [entry] = this.held; entry; [entry] = this.held) {
      const { pending } = entry.kind === 'display' ? entry.display : {};
      if (pending && this.displays.has(pending.key) && this.heldChars <= MAX_HELD_CHARS) return;
      this.held.shift();
      this.heldChars -= sizeOf(entry);
      if (pending && entry.kind === 'display') {
        entry.display = { ...entry.display, text: previews.skipped(pending.kind) };
        if (!this.isShown(pending.key)) this.displays.delete(pending.key);
      }
      this.write(entry);
    }
  }
}
