/** Reads a session's past: its cells in brief, or one cell's full output by page or search. */
import fs from 'node:fs';
import { fail, problems } from '../replies/errors/index.js';
import { isFile } from '../util/files.js';
import { boundary, clip } from '../outputs/text.js';
import type { Call } from './calls.js';
import type { Cell } from './cell.js';
import type { Ledger } from './ledger.js';
import { statusOf } from './notices.js';
import type { CellStatus } from './results.js';

export const HISTORY = { cells: 20, lines: 200, rowChars: 1000 };
const PREVIEW = { code: 400, output: 300 };
const SEARCH_MS = 20_000;

export interface HistoryRequest {
  session: string;
  cell?: number;
  search?: string;
  offset?: number;
  limit?: number;
}

export interface PastCell {
  cell: number;
  status: CellStatus;
  at: string;
  duration_ms?: number;
  code: string;
  output?: string;
  then?: string[];
  /** `restore` can go back to the variables as they were after it. */
  checkpoint?: boolean;
  labels?: string[];
}

export interface History {
  session: string;
  total_cells: number;
  cells: PastCell[];
  /** Of one cell's full output. Matches carry their offsets. */
  text?: string;
  path?: string;
  offset: number;
  next_offset?: number;
}

export async function readHistory(
  { caller, signal }: Call,
  ledger: Ledger,
  request: HistoryRequest,
): Promise<History> {
  const { header } = ledger;
  const { maxOutputChars, maxReplyBytes } = caller.options;
  const reader = new Reader(
    ledger,
    request,
    Math.min(maxOutputChars, Math.floor(maxReplyBytes / 16)),
    signal,
  );
  const base = { session: header.name, total_cells: ledger.lastNumber };
  if (request.cell === undefined) return { ...base, ...(await reader.list()) };
  const cell = ledger.cells.get(request.cell) ?? fail(problems.unknownCell(request.cell, ledger.lastNumber));
  return { ...base, ...(await reader.page(cell)) };
}

type Part = Omit<History, 'session' | 'total_cells'>;

class Reader {
  private readonly needle: string | undefined;
  private readonly deadline = Date.now() + SEARCH_MS;

  constructor(
    private readonly ledger: Ledger,
    private readonly request: HistoryRequest,
    private readonly budget: number,
    private readonly signal: AbortSignal,
  ) {
    this.needle = request.search?.toLowerCase();
  }

  async list(): Promise<Part> {
    const { ledger } = this;
    const limit = this.request.limit ?? HISTORY.cells;
    // With nothing asked, the latest cells matter most, so they are taken from the end.
    const latest = this.request.offset === undefined && this.needle === undefined;
    const step = latest ? -1 : 1;
    const cells: PastCell[] = [];
    let [number, room] = [latest ? ledger.lastNumber : (this.request.offset ?? 0) + 1, this.budget];
    for (
      ;
      number >= 1 && number <= ledger.lastNumber && cells.length < limit && !this.late();
      number += step
    ) {
      const cell = ledger.cells.get(number);
      const past = cell && (await this.brief(cell));
      if (!past) continue;
      room -= JSON.stringify(past).length;
      if (room < 0 && cells.length > 0) break;
      cells.push(past);
    }
    if (latest) return { cells: cells.reverse(), offset: number };
    return {
      cells,
      offset: this.request.offset ?? 0,
      next_offset: number <= ledger.lastNumber ? number - 1 : undefined,
    };
  }

  async page(cell: Cell): Promise<Part> {
    const { offset = 0, limit = HISTORY.lines } = this.request;
    const codeRoom = offset === 0 && this.needle === undefined ? this.budget / 2 : PREVIEW.code / 4;
    const past = this.summary(cell, Math.floor(codeRoom));
    const output = this.ledger.outputOf(cell);
    let [text, taken] = ['', 0];
    let next: number | undefined;
    await this.scan(cell, (row, index, matches) => {
      if (index < offset || !matches) return true;
      const line = this.needle === undefined ? row : `${index}: ${row.replace(/\n?$/, '\n')}`;
      if (taken > 0 && (taken >= limit || past.code.length + text.length + line.length > this.budget))
        next = index;
      else [text, taken] = [text + line, taken + 1];
      return next === undefined;
    });
    return {
      cells: [past],
      text,
      offset,
      next_offset: next,
      path: isFile(output.transcriptFile) ? output.transcriptFile : undefined,
    };
  }

  private late(): boolean {
    return Date.now() > this.deadline || this.signal.aborted;
  }

  private summary(cell: Cell, codeChars: number): PastCell {
    const checkpoints = this.ledger.timeline.checkpoints.filter(({ after }) => after === cell.number);
    const labels = checkpoints.flatMap(({ label }) => label ?? []);
    return {
      cell: cell.number,
      checkpoint: checkpoints.length > 0 || undefined,
      labels: labels.length > 0 ? labels : undefined,
      status: statusOf(cell),
      at: new Date(cell.sentAt).toISOString().replace(/\.\d+/, ''),
      duration_ms: cell.outcome?.durationMs,
      code: clip(cell.spec.code, Math.max(codeChars, 100)).text,
      then: cell.marks.length > 0 ? cell.marks : undefined,
    };
  }

  /** Undefined if the search does not find it. */
  private async brief(cell: Cell): Promise<PastCell | undefined> {
    const past = this.summary(cell, PREVIEW.code);
    if (this.needle === undefined) {
      const { error } = cell.outcome ?? {};
      const preview = this.ledger.outputOf(cell).preview(PREVIEW.output);
      return {
        ...past,
        output:
          [preview.trimEnd(), error && clip(error.message, PREVIEW.output).text].filter(Boolean).join('\n') ||
          undefined,
      };
    }
    let found: string | undefined;
    await this.scan(cell, (row, index, matches) => {
      if (matches) found = `${index}: ${clip(row.trimEnd(), PREVIEW.output).text}`;
      return !matches;
    });
    return found !== undefined || cell.spec.code.toLowerCase().includes(this.needle)
      ? { ...past, output: found }
      : undefined;
  }

  /** Visits each row of the full output until told to stop. A long line makes several rows. */
  private async scan(
    cell: Cell,
    visit: (row: string, index: number, matches: boolean) => boolean,
  ): Promise<void> {
    const output = this.ledger.outputOf(cell);
    const small = output.textIfSmall();
    if (small === undefined) output.syncTranscript();
    const chunks =
      small === undefined
        ? (fs.createReadStream(output.transcriptFile, 'utf8') as AsyncIterable<string>)
        : [small];
    const { needle } = this;
    let [pending, before, index] = ['', '', 0];
    const emit = (row: string): boolean => {
      const matches = needle === undefined || (before + row).toLowerCase().includes(needle);
      // A match may straddle the rows of one line.
      before =
        needle === undefined || needle.length < 2 || row.endsWith('\n') ? '' : row.slice(1 - needle.length);
      return visit(row, index++, matches);
    };
    for await (const chunk of chunks) {
      pending += chunk;
      let [start, newline] = [0, pending.indexOf('\n')];
      while (newline >= 0 || pending.length - start > HISTORY.rowChars) {
        const end =
          newline >= 0 && newline - start <= HISTORY.rowChars
            ? newline + 1
            : boundary(pending, start + HISTORY.rowChars);
        if (!emit(pending.slice(start, end))) return;
        start = end;
        if (newline >= 0 && newline < start) newline = pending.indexOf('\n', start);
      }
      pending = pending.slice(start);
    }
    if (pending !== '') emit(pending);
  }
}
