/**
 * Knows which cells show each display id. An update goes at once to the latest of them. The earlier ones get its
 * last state when a cell ends or a second has passed, since a loop may update an id that many cells have shown.
 */
import type { RawOutput } from '../outputs/types.js';
import { RecentMap } from '../util/recent-map.js';

const MAX_IDS = 1000;
/** For each id. Cells before these keep the state that they had. */
const MAX_CELLS = 50;
const ECHO_MS = 1000;

export type Shown = Extract<RawOutput, { data: unknown }>;

export class SharedDisplays {
  private readonly cells = new RecentMap<string, number[]>(MAX_IDS);
  /** By id: its last state, and the cells that lack it. */
  private readonly due = new Map<string, { shown: Shown; cells: number[] }>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly echo: (cell: number, shown: Shown) => void) {}

  note(cell: number, id: string | undefined): void {
    if (id === undefined) return;
    const others = (this.cells.get(id) ?? []).filter((each) => each !== cell);
    this.cells.set(id, [...others.slice(1 - MAX_CELLS), cell]);
  }

  /** The cell that is to get an output now. As in Jupyter, showing an id again updates it too. */
  route(sender: number, raw: RawOutput): number {
    if (!('data' in raw) || raw.id === undefined) return sender;
    const cells = this.cells.get(raw.id) ?? [];
    const cell = raw.kind === 'update' ? (cells.at(-1) ?? sender) : sender;
    const others = raw.kind === 'update' ? cells.slice(0, -1) : cells;
    this.due.delete(raw.id);
    if (others.length === 0) return cell;
    this.due.set(raw.id, { shown: raw, cells: others });
    this.timer ??= setTimeout(() => this.flush(), ECHO_MS).unref();
    return cell;
  }

  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    for (const [id, { shown, cells }] of this.due) {
      this.due.delete(id);
      for (const cell of cells) this.echo(cell, shown);
    }
  }
}
