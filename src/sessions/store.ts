/** Journals a session's events, applies them to its state, and publishes them to any number of subscribers. */
import { languageOf } from '../envs/resolve.js';
import type { OutputEvent, RawOutput } from '../outputs/types.js';
import { isEcho } from '../outputs/view.js';
import { fail, problems } from '../replies/errors/index.js';
import { CellOutput } from '../store/cell-output.js';
import { Journal, type Span } from '../store/journal.js';
import { runPaths, sessionPaths, type SessionPaths } from '../store/layout.js';
import { OutputLog } from '../store/output-log.js';
import type { Header, OutputRecord } from '../store/records.js';
import { deferred, within } from '../util/time.js';
import type { Notice, SessionEvent } from './events.js';
import { Lineage } from './lineage/index.js';
import { PreviewQueue } from './previews.js';
import { planOf } from './batches.js';
import { SharedDisplays } from './shared-displays.js';
import { changedCells, initialState, reduce, type Cell, type SessionState } from './state.js';

/** Other cells' output is read back from the journal when it is needed. */
const OUTPUTS_IN_MEMORY = 8;

export type Update =
  /** `changed` are the cells that look different now. */
  | { type: 'event'; event: SessionEvent; changed: number[] }
  | { type: 'output'; cell: number; output: OutputEvent }
  /** A step of making a cell's kernel ready, such as an installer's line. It is not journaled. */
  | { type: 'step'; cell: number; step: string };

/** The side of a store that only reads. */
export type History = Pick<
  SessionStore,
  | 'header'
  | 'paths'
  | 'state'
  | 'lineage'
  | 'language'
  | 'cell'
  | 'outputOf'
  | 'untilPreviewed'
  | 'subscribe'
  | 'until'
  | 'revision'
  | 'revisionOf'
>;

export class SessionStore {
  readonly paths: SessionPaths;
  readonly journal: Journal;
  readonly previews: PreviewQueue;
  readonly lineage = new Lineage(this);
  private current: SessionState;
  private touchedAt = 0;
  private changes = 0;
  private spoolPosition: () => number | undefined = () => undefined;
  private readonly revisions = new Map<number, number>();
  private readonly subscribers = new Set<(update: Update) => void>();
  /** Where each cell's output is in the journal, from its last snapshot on. */
  private readonly spans = new Map<number, Span[]>();
  /** The least recently used first. */
  private readonly outputs = new Map<number, CellOutput>();
  private readonly displays = new SharedDisplays((cell, shown) => {
    const output = this.outputOf(cell).echo(shown);
    if (output?.display.pending) this.previews.add(cell);
    if (output && this.outputs.get(cell)?.unsaved) this.apply({ t: 'out', cell, event: output });
  });

  constructor(
    home: string,
    readonly header: Header,
  ) {
    this.paths = (header.run ? runPaths : sessionPaths)(home, header.id);
    this.journal = new Journal(this.paths.journal);
    this.current = initialState(header.at);
    this.previews = new PreviewQueue({
      session: header.id,
      outputOf: (cell) => this.outputOf(cell),
      complete: (cell, key, outcome) => {
        const output = this.outputOf(cell).complete(key, outcome);
        if (output) this.publishOutput(cell, output);
      },
    });
  }

  get state(): SessionState {
    return this.current;
  }

  /** Unknown for a remote env, until it has had a kernel. */
  get language(): string | undefined {
    const { kernel } = this.current;
    return kernel ? (kernel.language ?? 'python') : languageOf(this.header.env);
  }

  get lastActive(): number {
    return Math.max(this.touchedAt, this.current.lastActive);
  }

  /** Counts the changes to cells in this process. */
  get revision(): number {
    return this.changes;
  }

  revisionOf(cell: number): number {
    return this.revisions.get(cell) ?? 0;
  }

  cell(number: number): Cell {
    const { cells, lastNumber } = this.current;
    return (
      cells.get(number) ??
      fail(
        planOf(this.current, number)
          ? problems.notQueuedYet(number)
          : problems.unknownCell(number, lastNumber),
      )
    );
  }

  /** Counts as use, though nothing is journaled. */
  touch(): void {
    this.touchedAt = Date.now();
  }

  /** Events then carry how far the live kernel's output has got, for a later supervisor to go on from. */
  trackSpool(position: () => number | undefined): void {
    this.spoolPosition = position;
  }

  /** Returns the event's size in the journal. */
  record(event: SessionEvent): number {
    if (event.t === 'end') this.displays.flush();
    const marksSpool = event.t === 'out' || event.t === 'view' || event.t === 'prompt' || event.t === 'end';
    // The position must not pass output that is only in memory.
    const stamped =
      marksSpool && ![...this.outputs.values()].some((output) => output.unsaved)
        ? { ...event, tape: this.spoolPosition() }
        : event;
    const span = this.journal.append(stamped);
    this.apply(stamped, span);
    return span.length;
  }

  /** Tries a write, before a step that must not go unrecorded. Returns why it failed, if it did. */
  probe(): string | undefined {
    this.record({ t: 'probe' });
    return this.journal.writeError;
  }

  notify(notice: Notice): void {
    this.record({ t: 'notify', notice });
  }

  /** Takes in an event that is at `span` in the journal, or that a later snapshot will stand for. */
  apply(event: SessionEvent, span?: Span): void {
    const before = this.current;
    this.current = reduce(before, event);
    if (event.t === 'out' && 'display' in event.event && !isEcho(event.event))
      this.displays.note(event.cell, event.event.display.id);
    if (span) this.noteSpan(event, span);
    const changed = changedCells(before, this.current, event);
    for (const cell of changed) this.revisions.set(cell, ++this.changes);
    this.publish({ type: 'event', event, changed });
  }

  addOutput(sender: number, raw: RawOutput): void {
    const first = this.cell(sender).spec.batch?.first;
    if (first !== undefined && this.current.outputSaves.has(first))
      new OutputLog(this.paths, first).add({ cell: sender, output: raw, tape: this.spoolPosition() });
    const cell = this.displays.route(sender, raw);
    const output = this.outputOf(cell).add(raw);
    if ('display' in output && output.display.pending) this.previews.add(cell, sender);
    this.touch();
    this.publishOutput(cell, output);
  }

  reportStep(cell: number, step: string): void {
    this.publish({ type: 'step', cell, step });
  }

  outputOf(cell: number): CellOutput {
    const output = this.outputs.get(cell) ?? this.load(cell);
    this.outputs.delete(cell);
    this.outputs.set(cell, output);
    for (const [oldest, its] of this.outputs) {
      if (this.outputs.size <= OUTPUTS_IN_MEMORY) break;
      if (oldest === cell || this.cell(oldest).phase === 'running') continue;
      its.save();
      this.outputs.delete(oldest);
    }
    return output;
  }

  /** Returns the function that ends the subscription. */
  subscribe(subscriber: (update: Update) => void): () => void {
    this.subscribers.add(subscriber);
    return () => void this.subscribers.delete(subscriber);
  }

  /** Resolves when the condition holds, the time has passed or the signal fires. */
  async until(
    condition: (state: SessionState) => boolean,
    ms = Infinity,
    signal?: AbortSignal,
  ): Promise<void> {
    if (condition(this.current)) return;
    const met = deferred();
    const unsubscribe = this.subscribe((update) => {
      if (update.type === 'event' && condition(this.current)) met.resolve();
    });
    await within(ms, met.promise, signal);
    unsubscribe();
  }

  /** Resolves when these cells' displays have their text, the time has passed or the signal fires. */
  untilPreviewed(first: number, last: number, ms: number, signal: AbortSignal): Promise<void> {
    this.outputOf(last); // An earlier supervisor may have left it some to do.
    return this.previews.until(first, last, ms, signal);
  }

  /** Journals all that is only in memory. It can still be used afterwards. */
  close(): void {
    this.displays.flush();
    for (const output of this.outputs.values()) output.save();
    this.journal.close();
  }

  private publish(update: Update): void {
    for (const subscriber of this.subscribers) subscriber(update);
  }

  private publishOutput(cell: number, output: OutputEvent): void {
    if (this.outputs.get(cell)?.unsaved) this.apply({ t: 'out', cell, event: output });
    this.publish({ type: 'output', cell, output });
  }

  private load(cell: number): CellOutput {
    const history = (this.spans.get(cell) ?? []).flatMap((span): [OutputRecord, number][] => {
      const record = this.journal.read(span);
      return record ? [[record as OutputRecord, span.length]] : [];
    });
    const home = {
      cell,
      folder: this.paths.cell(cell),
      sender: this.cell(cell).by,
      append: (record: OutputRecord) => this.record(record),
    };
    const output = new CellOutput(home, this.cell(cell).spec, history);
    if (output.nextPending) this.previews.add(cell);
    return output;
  }

  private noteSpan(event: SessionEvent, span: Span): void {
    if (event.t === 'view') this.spans.set(event.cell, [span]);
    if (event.t !== 'out' && event.t !== 'read' && event.t !== 'unread' && event.t !== 'follow') return;
    const spans = this.spans.get(event.cell);
    if (spans) spans.push(span);
    else this.spans.set(event.cell, [span]);
  }
}
