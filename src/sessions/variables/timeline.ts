/**
 * Which state a session's variables are in, and which states can be gone back to. It is derived
 * from the journal.
 *
 * A state is named by the cell that it came after. Each cell has the state that it started from,
 * so restores and resets make a tree of them.
 */
import type { Checkpoint, JournalRecord, Loading } from '../../store/records.js';

/** No variables: before the first cell, and after a reset. */
export const EMPTY = 0;
/** What a forked session began with. */
export const FORKED = -1;

export class Timeline {
  now = EMPTY;
  /** The state before the last change, and that change in words. */
  undo: { to: number; what: string; checkpoint?: string } | undefined;
  /** Oldest first. */
  checkpoints: Checkpoint[] = [];
  /** The kernel that held the variables is gone, and no other has loaded them yet. */
  owed = false;
  loading: Loading | undefined;
  /** How many loads in a row have ended in the kernel's death. */
  fatalLoads = 0;
  /** Cells whose changes a recovery lost, until a model has been stopped to be told. */
  stale: number[] = [];
  /** Cells whose changes a restore has taken back. */
  readonly undone = new Set<number>();
  private readonly bases = new Map<number, number>();
  private readonly died = new Set<number>();

  apply(record: JournalRecord): void {
    switch (record.t) {
      case 'start':
        this.bases.set(record.cell, this.owed ? EMPTY : this.now);
        this.change(record.cell, `cell ${record.cell}`);
        break;
      case 'end':
        if (record.status === 'died') this.died.add(record.cell);
        break;
      case 'stop':
        if (this.loading && record.why === 'died') this.fatalLoads += 1;
        this.loading = undefined;
        if (record.why === 'reset') this.stale = [];
        if (record.why === 'reset' && this.now !== EMPTY) this.change(EMPTY, 'the reset');
        this.owed = this.now !== EMPTY;
        break;
      case 'checkpoint':
        for (const older of this.checkpoints) if (older.label === record.label) older.label = undefined;
        this.checkpoints.push({ ...record });
        break;
      case 'dropped':
        this.checkpoints = this.checkpoints.filter(({ id }) => !record.ids.includes(id));
        break;
      case 'loading':
        this.loading = record;
        break;
      case 'loaded':
        if (record.done && this.loading) this.arrive(this.loading, record.stale ?? []);
        this.loading = undefined;
        this.fatalLoads = 0;
        break;
      case 'warned':
        this.stale = [];
        break;
      default:
    }
  }

  at(state: number): Checkpoint | undefined {
    return this.checkpoints.findLast(({ after }) => after === state);
  }

  /** The cells that can be gone back to, in order. */
  get cells(): number[] {
    const cells = new Set(this.checkpoints.map(({ after }) => after));
    return [...cells].filter((cell) => cell > EMPTY).sort((a, b) => a - b);
  }

  get labels(): string[] {
    return this.checkpoints.flatMap(({ label }) => label ?? []);
  }

  /** The checkpoints on the way to a state, the latest first. None lies beyond a reset. */
  leadingTo(state: number): Checkpoint[] {
    const order = new Map(this.lineage(state).map((each, index) => [each, index]));
    return this.checkpoints
      .filter(({ after }) => order.has(after))
      .reverse()
      .sort((a, b) => (order.get(a.after) ?? 0) - (order.get(b.after) ?? 0));
  }

  /** The cells that ran to an end between a state and the present one. */
  finishedSince(state: number): number[] {
    const lineage = this.lineage(this.now);
    const since = lineage.slice(0, lineage.includes(state) ? lineage.indexOf(state) : undefined);
    return since.filter((cell) => cell > EMPTY && !this.died.has(cell)).reverse();
  }

  private lineage(state: number): number[] {
    const states = [];
    for (let each = state; each !== EMPTY; each = this.bases.get(each) ?? EMPTY) states.push(each);
    return states;
  }

  /** The cells that going to a state would take back or bring back. Those before its last reset stay as they are. */
  flippedBy(state: number): number[] {
    const kept = this.lineage(state);
    const first = kept.at(-1) ?? this.lineage(this.now).at(-1) ?? Infinity;
    const live = new Set(kept);
    return [...this.bases.keys()].filter((cell) => cell >= first && this.undone.has(cell) === live.has(cell));
  }

  private change(state: number, what: string): void {
    this.undo = { to: this.now, what };
    this.now = state;
    this.owed = false;
  }

  private arrive({ id, after, recovery, source }: Loading, stale: number[]): void {
    if (!recovery && source === undefined) {
      this.undo = { to: this.now, what: 'the last restore', checkpoint: this.at(this.now)?.id };
      for (const cell of this.flippedBy(after)) if (!this.undone.delete(cell)) this.undone.add(cell);
    }
    // Of several after one cell, it is now the one that the variables equal.
    this.checkpoints.sort((a, b) => Number(a.id === id) - Number(b.id === id));
    this.now = after;
    this.owed = false;
    this.stale = recovery ? [...this.stale, ...stale] : [];
  }
}
