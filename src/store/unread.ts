/** For each reader of a cell, the output that it has not had yet. Readers at the same place share a view. */
import type { Entry, OutputEvent } from '../outputs/types.js';
import { isEcho, OutputView } from '../outputs/view.js';
import { ANY_MODEL, type Snapshot, type UnreadState } from './records.js';

/** Past this many, the one that read longest ago, never the sender, starts again from the top and so misses nothing. */
const MAX_READERS = 16;

type Saved = Pick<Snapshot, 'unread' | 'others'>;

export class UnreadViews {
  /** A reader that is absent has read nothing. One with no view has read everything. */
  private readonly views = new Map<string, OutputView | undefined>();

  constructor(
    private readonly whole: OutputView,
    private readonly capacity: number,
    private readonly sender: string | undefined,
    saved?: Saved,
  ) {
    if (!saved) return;
    const states: NonNullable<Saved['others']> = { [ANY_MODEL]: saved.unread, ...saved.others };
    for (const [reader, state] of Object.entries(states)) {
      if (state === 'same') this.follow(reader);
      else if (state === 'none') this.move(reader, undefined);
      else if (state !== 'whole') this.move(reader, new OutputView(capacity, undefined, state));
    }
  }

  entries(reader: string): Entry[] {
    return this.viewOf(reader)?.entries() ?? [];
  }

  /** Whether some reader has read past the pending display with this key. */
  hasPassed(key: number): boolean {
    const has = (entry: Entry): boolean => entry.kind === 'display' && entry.display.pending?.key === key;
    return [...new Set(this.views.values())].some((view) => !view?.entries().some(has));
  }

  apply(event: OutputEvent): void {
    if (this.views.size === 0) return;
    let fresh: OutputView | undefined;
    for (const [reader, view] of this.views)
      if (!view && !isEcho(event)) this.views.set(reader, (fresh ??= new OutputView(this.capacity)));
    for (const view of new Set(this.views.values())) view?.apply(event);
  }

  read(reader = ANY_MODEL): void {
    this.move(ANY_MODEL, undefined);
    this.move(reader, undefined);
  }

  rewind(reader = ANY_MODEL): void {
    this.views.delete(ANY_MODEL);
    this.views.delete(reader);
  }

  /** Puts a reader where no model has read on. */
  follow(reader: string): void {
    if (this.views.has(ANY_MODEL)) this.move(reader, this.views.get(ANY_MODEL));
    else this.views.delete(reader);
  }

  snapshot(): Saved {
    const common = this.viewOf(ANY_MODEL);
    const stateOf = (view: OutputView | undefined): UnreadState =>
      view === this.whole ? 'whole' : (view?.state ?? 'none');
    const others = [...this.views]
      .filter(([reader]) => reader !== ANY_MODEL)
      .map(([reader, view]) => [reader, view === common ? 'same' : stateOf(view)] as const);
    return { unread: stateOf(common), others: Object.fromEntries(others) };
  }

  private viewOf(reader: string): OutputView | undefined {
    return this.views.has(reader) ? this.views.get(reader) : this.whole;
  }

  private move(reader: string, view: OutputView | undefined): void {
    this.views.delete(reader);
    this.views.set(reader, view);
    const oldest = [...this.views.keys()].find((each) => each !== ANY_MODEL && each !== this.sender);
    if (oldest !== undefined && this.views.size > MAX_READERS) this.views.delete(oldest);
  }
}
