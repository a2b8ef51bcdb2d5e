/** Builds the reply about a run. Its snippets share the caller's limits. */
import fs from 'node:fs';
import path from 'node:path';
import type { Caller } from '../config/caller.js';
import { hints, type Problem } from '../replies/errors/index.js';
import { makePrivateFolder } from '../util/files.js';
import { sizeOf } from '../outputs/fit.js';
import type { Picture } from '../render/images.js';
import { compose, roomForPictures, sourceOf, withinReply, type Body, type Source } from '../sessions/body.js';
import type { Cell } from '../sessions/cell.js';
import { statusOf, withBestHint } from '../sessions/notices.js';
import { attachPictures } from '../sessions/pictures.js';
import type { CellResult, CellStatus } from '../sessions/results.js';
import { MOST_FILES } from '../sessions/written.js';
import type { Run } from './run.js';

export interface SnippetResult extends Pick<
  CellResult,
  'cell' | 'status' | 'duration_ms' | 'outputs' | 'error' | 'truncated' | 'files' | 'more_files'
> {
  exit_code?: number;
  executable?: string;
}

export interface RunResult {
  run: string;
  status: CellStatus | 'partial';
  sandboxed: boolean;
  results: SnippetResult[];
  /** These are a program's. */
  result?: Record<string, unknown> | unknown[] | string | number | boolean | null;
  result_path?: string;
  program?: string;
  calls?: number;
  error?: Problem;
  warning?: string;
  hint?: string;
}

export interface RunReply {
  result: RunResult;
  pictures: Picture[];
}

const FILES_IN_ALL = 200;

/** Each gets an equal share, and what the small ones leave goes to the others. */
export function fairShares(needs: number[], budget: number): number[] {
  const shares = needs.map(() => 0);
  const bySize = [...needs.entries()].sort((a, b) => a[1] - b[1]);
  for (const [rank, [index, need]] of bySize.entries()) {
    const share = Math.floor(budget / (needs.length - rank));
    shares[index] = share;
    budget -= Math.min(need, share);
  }
  return shares;
}

function statusOfAll(cells: Cell[]): RunResult['status'] {
  const statuses = new Set(cells.map(statusOf));
  const [only] = statuses;
  if (cells.some(({ outcome }) => !outcome)) return 'running';
  if (statuses.size === 1 && only) return only;
  return statuses.has('interrupted') ? 'interrupted' : statuses.has('ok') ? 'partial' : 'error';
}

function resultOf(source: Source, body: Body, mostFiles: number): SnippetResult {
  const { cell, output } = source;
  const { durationMs, files = [], moreFiles = 0, process } = cell.outcome ?? {};
  const omitted = body.cut.get(source);
  if (omitted) output.syncTranscript();
  return {
    cell: cell.number,
    status: statusOf(cell),
    duration_ms: durationMs ?? (cell.startedAt === undefined ? 0 : Date.now() - cell.startedAt),
    outputs: body.outputs,
    error: body.error,
    exit_code: process?.exitCode,
    executable: process?.executable,
    truncated: omitted ? { omitted_chars: omitted, path: output.transcriptFile } : undefined,
    files: files.length > 0 ? files.slice(0, mostFiles) : undefined,
    more_files: moreFiles + Math.max(0, files.length - mostFiles) || undefined,
  };
}

function programFields({ ledger, cells: [cell] }: Run, room: number): Partial<RunResult> {
  const { program, error } = cell?.outcome ?? {};
  if (!ledger.header.run?.program || !cell?.outcome) return {};
  const { result, calls, saved } = program ?? {};
  const fields = { program: saved, calls, error: error && { ...error, traceback: undefined } };
  if (result === undefined) return { ...fields, hint: error ? undefined : 'The program assigned no result.' };
  if (result.length <= room) return { ...fields, result: JSON.parse(result) as RunResult['result'] };
  const file = path.join(makePrivateFolder(ledger.paths.cell(cell.number)), 'result.json');
  fs.writeFileSync(file, result);
  return {
    ...fields,
    result_path: file,
    hint: `Its result has ${result.length.toLocaleString('en-US')} characters, too many for a reply, and is in ${file}. Have the program return less.`,
  };
}

export async function reportRun(
  run: Run,
  cells: Cell[],
  caller: Caller,
  warning?: string,
): Promise<RunReply> {
  const { ledger, header } = run;
  const { options } = caller;
  const program = programFields(run, Math.min(options.maxOutputChars * 0.75, options.maxReplyBytes / 16));
  const taken = program.result === undefined ? 0 : JSON.stringify(program.result).length;
  const sources = cells.map((cell) => sourceOf(ledger, cell, true));
  const errors = cells.map(({ outcome }) => outcome?.error && withBestHint(outcome.error, header, caller));
  // A traceback gets at most half of a share.
  const needs = sources.map(
    ({ entries, output }, index) =>
      sizeOf(entries, output.transcriptFile) + 2 * (errors[index]?.traceback?.length ?? 0),
  );
  const made = withinReply(
    options,
    (chars) => {
      const shares = fairShares(needs, Math.max(chars - taken, chars / 4));
      return sources.map((source, index) => ({
        source,
        body: compose(source, [], errors[index], shares[index] ?? 0),
      }));
    },
    (all) => all.map(({ body }) => [body.outputs, body.error]),
  );
  const mostFiles = Math.min(MOST_FILES, Math.ceil(FILES_IN_ALL / cells.length));
  const status = statusOfAll(cells);
  const result: RunResult = {
    run: header.id,
    status,
    sandboxed: header.sandbox !== undefined,
    results: made.map(({ source, body }) => resultOf(source, body, mostFiles)),
    warning,
    hint: status === 'running' ? hints.runGoesOn(header.id) : undefined,
    ...program,
  };
  const wanted = made.flatMap(({ body }) => body.wanted.map((each, turn) => ({ ...each, turn })));
  const attach = wanted.length > 0 && caller.kind === 'model';
  return {
    result,
    pictures: attach ? await attachPictures(wanted, options, roomForPictures(options, result)) : [],
  };
}
