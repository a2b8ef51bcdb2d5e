/** Stores a notebook's outputs in its file when its run is over, whether or not a call still waits. */
import { fail, problemOf, problems } from '../replies/errors/index.js';
import { cellsOfBatch, isOver } from '../sessions/batches.js';
import type { StoredOutputs } from '../sessions/events.js';
import { cellsNumbered, type OutputSave } from '../sessions/state.js';
import type { SessionStore } from '../sessions/store.js';
import { MAX_OUTPUT_LOG_BYTES, OutputLog } from '../store/output-log.js';
import { discard, isFile } from '../util/files.js';
import type { UserNotebooks } from './user-notebooks.js';

export class OutputSaver {
  /** By the number of the notebook's first cell. */
  private readonly atWork = new Map<number, Promise<void>>();

  constructor(
    private readonly notebooks: UserNotebooks,
    private readonly store: SessionStore,
  ) {
    store.subscribe((update) => {
      if (update.type !== 'event') return;
      const { event } = update;
      if (event.t === 'plan' && event.save) new OutputLog(store.paths, event.first).begin();
      if (event.t === 'end' || event.t === 'unplan') this.beginDue();
    });
    const { unfinished, outputSaves, kernel } = store.state;
    for (const {
      number: cell,
      spec: { batch },
    } of cellsNumbered(store.state, unfinished))
      if (batch && outputSaves.has(batch.first))
        new OutputLog(store.paths, batch.first).add({ cell, resumeAt: kernel?.position ?? 0 });
    this.beginDue();
  }

  /** Resolves when the outputs of the runs that are over are stored, or could not be. */
  async settled(): Promise<void> {
    await Promise.all(this.atWork.values());
  }

  private beginDue(): void {
    const { state } = this.store;
    for (const [first, save] of state.outputSaves)
      if (!this.atWork.has(first) && isOver(state, first)) this.atWork.set(first, this.save(first, save));
  }

  private async save(first: number, save: OutputSave): Promise<void> {
    const { store } = this;
    const log = new OutputLog(store.paths, first).file;
    const { file } = save.place;
    const stored = await this.write(first, save, log).catch((error: unknown) => {
      store.notify({ kind: 'outputsNotStored', file, problem: problemOf(error) });
      return undefined;
    });
    store.record({ t: 'stored', first, stored });
    discard(log);
    this.atWork.delete(first);
  }

  private async write(first: number, { place, version }: OutputSave, log: string): Promise<StoredOutputs> {
    const ran = cellsOfBatch(this.store.state, first).flatMap(({ number, spec, startedAt, outcome }) =>
      startedAt === undefined || outcome?.status === 'skipped'
        ? []
        : [{ cell: number, index: spec.batch?.index ?? 0 }],
    );
    if (!isFile(log)) fail(problems.outputsNotKept(MAX_OUTPUT_LOG_BYTES));
    const stored = await this.notebooks.storeOutputs(place, version, log, ran);
    return { file: place.file, cells: ran.length, version: stored.version, backup: stored.backup };
  }
}
