/**
 * What a session's journal says, kept current. Every change is a record that is journaled and
 * then applied, so replaying the journal gives the same state.
 */
import { languageOf } from '../envs/resolve.js';
import type { RawOutput } from '../outputs/types.js';
import { CellOutput } from '../store/cell-output.js';
import { Journal, type Span } from '../store/journal.js';
import { runPaths, sessionPaths, type SessionPaths } from '../store/layout.js';
import type { Header, JournalRecord, KernelRecord, OutputRecord, StopReason } from '../store/records.js';
import { Cell } from './cell.js';
import { Timeline } from './variables/timeline.js';
import { stateInWords } from './variables/words.js';

/** Other cells' output is read back from the journal when it is needed. */
const OUTPUTS_IN_MEMORY = 8;
const DISPLAY_IDS = 1000;

const MARKS: Record<Exclude<StopReason, 'hibernated'>, string> = {
  reset: 'The session was reset here; variables from above are gone.',
  died: 'The kernel died here.',
  idle: 'The idle kernel was stopped here.',
  stopped: 'kernelmux was stopped here.',
  shutdown: 'The session was shut down.',
};

export class Ledger {
  readonly paths: SessionPaths;
  readonly journal: Journal;
  readonly cells = new Map<number, Cell>();
  /** Cells that are unfinished, unreported or have unread output. */
  readonly open = new Set<Cell>();
  readonly timeline = new Timeline();
  readonly byKey = new Map<string, Cell>();
  /** What the next reply must say. */
  notices: string[] = [];
  lastNumber = 0;
  /** Counts the changes to cells. */
  revision = 0;
  lastRun: Cell | undefined;
  lastActive: number;
  /** The latest kernel, and the cells that have run in it. */
  kernel:
    (KernelRecord & { stopped: boolean; tape: number; cells?: [first: number, last: number] }) | undefined;
  /** Where the live kernel's output has got to. */
  position: () => number | undefined = () => undefined;
  lastStop: StopReason | undefined;
  notebook: { file: string; stamp?: string } | undefined;
  /** The first cell that has changed since the notebook was written. */
  staleFrom = Infinity;
  onChange: (onlyOutput: boolean) => void = () => undefined;
  /** The stamps of the files that `save_notebook` wrote. */
  readonly saved = new Map<string, string>();
  private forNextCell: string | undefined;
  private readonly outputs = new Map<Cell, CellOutput>();
  private readonly displayOwners = new Map<string, Cell>();

  constructor(
    home: string,
    readonly header: Header,
  ) {
    this.paths = (header.run ? runPaths : sessionPaths)(home, header.id);
    this.journal = new Journal(this.paths.journal);
    this.lastActive = header.at;
  }

  /** Unknown for a remote env, until it has had a kernel. */
  get language(): string | undefined {
    return this.kernel ? (this.kernel.language ?? 'python') : languageOf(this.header.env);
  }

  /** Returns the record's size. */
  record(record: JournalRecord): number {
    if (record.t === 'out' || record.t === 'view' || record.t === 'prompt' || record.t === 'end') {
      // The position must not pass output that is only in memory.
      if (![...this.outputs.values()].some((output) => output.unsaved)) record.tape = this.position();
    }
    const span = this.journal.append(record);
    this.apply(record, span);
    return span.length;
  }

  apply(record: JournalRecord, span: Span): void {
    if ('tape' in record && record.tape !== undefined && this.kernel) this.kernel.tape = record.tape;
    if (record.t === 'loaded' && record.done) this.markLoad();
    this.timeline.apply(record);
    if ('cell' in record) {
      this.lastNumber = Math.max(this.lastNumber, record.cell);
      if ('at' in record) this.lastActive = record.at;
      this.applyToCell(record, span);
    } else if (record.t === 'kernel') {
      this.kernel = { ...record, stopped: false, tape: 0 };
      this.lastActive = record.at;
    } else if (record.t === 'stop') {
      const last = this.cells.get(this.lastNumber);
      if (
        last &&
        record.why !== 'hibernated' &&
        (this.kernel?.stopped === false || record.why === 'shutdown')
      ) {
        last.marks.push(MARKS[record.why]);
        this.changed(last, false);
      }
      if (this.kernel) this.kernel.stopped = true;
      this.lastStop = record.why;
      this.forNextCell = record.forNextCell;
    } else if (record.t === 'notice') {
      if (!this.notices.includes(record.text)) this.notices.push(record.text);
    } else if (record.t === 'notebook') {
      this.notebook = record;
      if (record.current) this.staleFrom = Infinity;
    } else if (record.t === 'saved') {
      this.saved.set(record.file, record.stamp);
    } else if (record.t === 'told') {
      this.notices = [];
    }
  }

  addOutput(sender: Cell, raw: RawOutput): void {
    const cell = (raw.kind === 'update' && this.displayOwners.get(raw.id ?? '')) || sender;
    const event = this.outputOf(cell).add(raw);
    if ('display' in event) this.noteDisplay(cell, event.display.id);
    cell.unread = true;
    this.open.add(cell);
    this.changed(cell, true);
    this.lastActive = Date.now();
    cell.tell({ type: 'output', event });
  }

  outputOf(cell: Cell): CellOutput {
    const output = this.outputs.get(cell) ?? this.load(cell);
    this.outputs.delete(cell);
    this.outputs.set(cell, output);
    for (const [oldest, its] of this.outputs) {
      if (this.outputs.size <= OUTPUTS_IN_MEMORY) break;
      if (oldest.state.is === 'running') continue;
      its.save();
      this.outputs.delete(oldest);
    }
    return output;
  }

  close(): void {
    for (const output of this.outputs.values()) output.save();
    this.journal.close();
  }

  /** A cell, and the later ones that were sent with it. */
  restOfBatch(cell: Cell): Cell[] {
    const { first = cell.number, size = 1 } = cell.spec.batch ?? {};
    return Array.from(
      { length: first + size - cell.number },
      (_, step) => this.cells.get(cell.number + step) ?? [],
    ).flat();
  }

  private markLoad(): void {
    const { lastRun, lastStop, timeline } = this;
    const { id, after, recovery } = timeline.loading ?? {};
    if (!lastRun || after === undefined || (recovery && (id === undefined || lastStop === 'hibernated')))
      return;
    lastRun.marks.push(
      `The variables were ${recovery ? 'recovered' : 'restored'} here as they were ${stateInWords(after)}.`,
    );
    this.changed(lastRun, false);
    if (recovery) return;
    for (const number of timeline.flippedBy(after)) {
      const cell = this.cells.get(number);
      if (cell) this.changed(cell, false);
    }
  }

  private changed(cell: Cell, onlyOutput: boolean): void {
    this.staleFrom = Math.min(this.staleFrom, cell.number);
    cell.revision = ++this.revision;
    this.onChange(onlyOutput);
  }

  private load(cell: Cell): CellOutput {
    const history = cell.spans.flatMap((span): [OutputRecord, number][] => {
      const record = this.journal.read(span);
      return record ? [[record as OutputRecord, span.length]] : [];
    });
    const home = {
      cell: cell.number,
      folder: this.paths.cell(cell.number),
      append: (record: OutputRecord) => this.record(record),
    };
    return new CellOutput(home, cell.spec, history);
  }

  private noteDisplay(cell: Cell, id: string | undefined): void {
    if (id === undefined) return;
    this.displayOwners.set(id, cell);
    for (const oldest of this.displayOwners.keys()) {
      if (this.displayOwners.size <= DISPLAY_IDS) break;
      this.displayOwners.delete(oldest);
    }
  }

  private addCell({ cell: number, at, ...spec }: Extract<JournalRecord, { t: 'cell' }>): void {
    const cell = new Cell(number, spec, at);
    this.cells.set(number, cell);
    this.open.add(cell);
    if (spec.key !== undefined) this.byKey.set(spec.key, cell);
    if (this.forNextCell !== undefined) this.notices.push(this.forNextCell);
    this.forNextCell = undefined;
  }

  private applyToCell(record: Extract<JournalRecord, { cell: number }>, span: Span): void {
    if (record.t === 'cell') this.addCell(record);
    const cell = this.cells.get(record.cell);
    if (!cell) return; // Its first record was damaged.
    if (record.t !== 'read' && record.t !== 'unread')
      this.changed(cell, record.t === 'out' || record.t === 'view');
    switch (record.t) {
      case 'cell':
        break;
      case 'start':
        this.lastRun = cell;
        cell.startedAt = record.at;
        if (this.kernel) this.kernel.cells = [this.kernel.cells?.[0] ?? cell.number, cell.number];
        cell.become({ is: 'running', since: record.at });
        break;
      case 'prompt':
        cell.prompted = true;
        if (cell.state.is === 'running') cell.become({ ...cell.state, prompt: record.prompt });
        break;
      case 'end': {
        const { status, durationMs, error, files, moreFiles, process, program } = record;
        cell.become({
          is: 'ended',
          outcome: { status, durationMs, error, files, moreFiles, process, program },
        });
        break;
      }
      case 'out':
        if ('display' in record.event) this.noteDisplay(cell, record.event.display.id);
        cell.spans.push(span);
        cell.unread = true;
        break;
      case 'view':
        cell.spans = [span];
        cell.unread = record.snapshot.unread !== 'none';
        break;
      case 'read':
      case 'unread':
        cell.spans.push(span);
        cell.unread = record.t === 'unread';
        cell.reported = record.t === 'read' && (cell.reported || record.ended === true);
        break;
    }
    if (cell.reported && !cell.unread) this.open.delete(cell);
    else this.open.add(cell);
  }
}
