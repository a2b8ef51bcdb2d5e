/** Keeps live output in order: what follows a display with no text yet waits until it has. */
import type { OutputEvent } from '../outputs/types.js';
import type { History } from '../sessions/store.js';

/** Past this, the display goes out with the note that it is not ready. */
const MAX_HELD_CHARS = 4_000_000;
const EVENT_CHARS = 200;

function sizeOf(event: OutputEvent): number {
  return (
    EVENT_CHARS +
    (event.kind === 'stream' ? event.text.length : 'display' in event ? event.display.text.length : 0)
  );
}

function keyOf(event: OutputEvent): number | undefined {
  return 'display' in event ? event.display.pending?.key : undefined;
}

export class InOrder {
  private readonly held: { cell: number; event: OutputEvent; size: number }[] = [];
  private heldChars = 0;

  constructor(
    private readonly history: History,
    private readonly pass: (cell: number, event: OutputEvent) => void,
  ) {}

  add(cell: number, event: OutputEvent): void {
    const key = event.kind === 'update' ? event.preview?.key : undefined;
    const waiting =
      key === undefined
        ? undefined
        : this.held.find((each) => each.cell === cell && keyOf(each.event) === key);
    if (waiting && 'display' in waiting.event && 'display' in event) {
      waiting.event = { kind: waiting.event.kind, display: event.display };
    } else {
      const size = sizeOf(event);
      const own: OutputEvent =
        key !== undefined && 'display' in event ? { kind: 'display', display: event.display } : event;
      this.held.push({ cell, event: own, size });
      this.heldChars += size;
    }
    this.release(MAX_HELD_CHARS);
  }

  /** Passes on all that is held. */
  close(): void {
    this.release(0);
  }

  private release(maxChars: number): void {
    for (let [next] = this.held; next; [next] = this.held) {
      const key = keyOf(next.event);
      const isPending = key !== undefined && this.history.outputOf(next.cell).isPending(key);
      if (isPending && this.heldChars <= maxChars) return;
      this.held.shift();
      this.heldChars -= next.size;
      // One that was cleared or replaced first never gets its text.
      if (key === undefined || isPending) this.pass(next.cell, next.event);
    }
  }
}
