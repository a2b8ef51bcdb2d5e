/** Applies a list of edits to a document's cells, in order. The first that cannot apply refuses them all. */
import { randomUUID } from 'node:crypto';
import { fail, problems } from '../../replies/errors/index.js';
import { tidyCode } from '../../util/code.js';
import { quoted } from '../../util/format.js';
import { recordOf } from '../../util/values.js';
import { draftsOf } from './document.js';
import { withNewlines } from './ipynb.js';
import { isKnownType } from './runnable.js';
import type { Document, DraftCell, Edit } from './types.js';

/** As `after`, unless a cell has it for its id. */
const START = 'start';
const NBFORMAT_ID = /^[\w-]{1,64}$/;
const UNUSED: Readonly<Record<Edit['action'], (keyof Edit)[]>> = {
  replace: ['after'],
  insert: [],
  delete: ['after', 'source'],
  move: ['source'],
};

export class Editor {
  readonly drafts: DraftCell[];
  /** The ids of the cells that were moved. */
  readonly moved = new Set<string>();
  /** By the `after` of earlier edits: the last cell that they put there. So cells stand in the order of their edits. */
  private readonly lastAfter = new Map<string, DraftCell>();

  /** `tidy` gives a new source the form in which the file can hold it. */
  constructor(
    private readonly document: Document,
    private readonly tidy: (source: string) => string,
  ) {
    this.drafts = draftsOf(document);
  }

  /** Returns the id of the cell that it was about. `number` is its place among the edits, from 1. */
  apply(edit: Edit, number: number): string {
    const refuse = (fault: string): never => fail(problems.badEdit(number, edit.action, fault));
    for (const field of UNUSED[edit.action]) if (edit[field]) refuse(`takes no ${field}`);
    if (edit.action === 'insert') return this.insert(edit, number, refuse);
    const draft = this.find(edit.id ?? refuse('needs the id of a cell'), number);
    if (edit.action === 'replace') this.replace(draft, edit, refuse);
    else {
      if (edit.after === draft.id) refuse('cannot put a cell after itself');
      if (edit.action === 'move' && edit.type && edit.type !== draft.type) refuse('cannot change a type');
      this.drafts.splice(this.drafts.indexOf(draft), 1);
      for (const [after, last] of this.lastAfter)
        if (last === draft || after === draft.id) this.lastAfter.delete(after);
    }
    if (edit.action === 'move') {
      this.place(draft, edit.after, number);
      this.moved.add(draft.id);
    }
    return draft.id;
  }

  private insert(
    { id, after, type = 'code', source }: Edit,
    number: number,
    refuse: (fault: string) => never,
  ): string {
    if (id !== undefined && this.drafts.some((draft) => draft.id === id))
      refuse(
        `names its new cell ${quoted(id)}, which is taken; to put a cell after that one, pass it as after`,
      );
    if (id !== undefined && !NBFORMAT_ID.test(id))
      refuse('has an id that is not 1 to 64 letters, digits, "_" or "-"');
    const draft = {
      // It starts with a letter, so that it is never taken for a number.
      id: id ?? `c${randomUUID().slice(0, 7)}`,
      type,
      source: this.sourceOf(source ?? refuse('needs a source'), type),
    };
    this.place(draft, after, number);
    return draft.id;
  }

  private replace(draft: DraftCell, { type, source }: Edit, refuse: (fault: string) => never): void {
    if (type === undefined && source === undefined) refuse('needs a source or a type');
    if (!isKnownType(draft.type)) refuse(`cannot change a cell of the unknown type ${quoted(draft.type)}`);
    const old = this.document.cells[draft.from ?? -1];
    if (
      type === 'code' &&
      draft.type !== 'code' &&
      Object.keys(recordOf(old?.fields?.attachments)).length > 0
    )
      refuse('would lose the attachments of the cell, since a code cell has none');
    draft.type = type ?? draft.type;
    if (source !== undefined)
      draft.source = source === old?.source.toWellFormed() ? old.source : this.sourceOf(source, draft.type);
  }

  private sourceOf(given: string, type: string): string {
    const { language = 'python' } = this.document;
    return this.tidy(type === 'code' ? tidyCode(given, language) : withNewlines(given.toWellFormed()));
  }

  private place(draft: DraftCell, after: string | undefined, number: number): void {
    const { drafts, lastAfter } = this;
    if (after === undefined) return void drafts.push(draft);
    const isStart = after === START && !drafts.some(({ id }) => id === after);
    const above = lastAfter.get(after) ?? (isStart ? undefined : this.find(after, number));
    drafts.splice(above ? drafts.indexOf(above) + 1 : 0, 0, draft);
    lastAfter.set(after, draft);
  }

  private find(id: string, number: number): DraftCell {
    const found = this.drafts.find((draft) => draft.id === id);
    if (found) return found;
    const { cells } = this.document;
    const wasThere = cells.some((cell) => cell.id === id);
    fail(
      problems.unknownCellId(number, id, wasThere, /^\d+$/.test(id) ? cells[Number(id) - 1]?.id : undefined),
    );
  }
}
