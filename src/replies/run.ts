/** Builds the reply about a run. Its snippets share the caller's limits. */
import fs from 'node:fs';
import path from 'node:path';
import type { RunResult, SnippetResult } from '../api/schemas.js';
import type { Caller } from '../config/caller.js';
import { sizeOf } from '../outputs/fit.js';
import type { CellEntries } from '../sessions/inbox.js';
import { MAX_FILES } from '../sessions/monitors/files.js';
import { cellsNumbered, type Cell } from '../sessions/state.js';
import type { History } from '../sessions/store.js';
import { makePrivateFolder } from '../util/files.js';
import { grouped } from '../util/format.js';
import { compose, roomForPictures, withinReply, withoutFinalError, type Body } from './body.js';
import { hints } from './errors/index.js';
import { durationOf, errorFor, errorOf, statusOf } from './outcomes.js';
import { attachPictures, type Drawing, type Reply } from './pictures.js';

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

function resultOf(source: CellEntries, body: Body, maxFiles: number): SnippetResult {
  const { cell, output } = source;
  const { files = [], moreFiles = 0, process } = cell.outcome ?? {};
  const omitted = body.cut.get(source);
  if (omitted) output.syncTranscript();
  return {
    cell: cell.number,
    status: statusOf(cell),
    duration_ms: durationOf(cell),
    outputs: body.outputs,
    error: body.error,
    exit_code: process?.exitCode,
    executable: process?.executable,
    truncated: omitted ? { omitted_chars: omitted, path: output.transcriptFile } : undefined,
    files: files.length > 0 ? files.slice(0, maxFiles) : undefined,
    more_files: moreFiles + Math.max(0, files.length - maxFiles) || undefined,
  };
}

function programFields(history: History, room: number): Partial<RunResult> {
  const cell = history.state.cells.get(1);
  if (!history.header.run?.program || !cell?.outcome) return {};
  const [{ program }, error] = [cell.outcome, errorOf(history, cell)];
  const { result, calls, saved } = program ?? {};
  const fields = { program: saved, calls, error: error && { ...error, traceback: undefined } };
  if (result === undefined) return { ...fields, hint: error ? undefined : 'The program assigned no result.' };
  if (result.length <= room) return { ...fields, result: JSON.parse(result) as RunResult['result'] };
  const file = path.join(makePrivateFolder(history.paths.cell(cell.number)), 'result.json');
  fs.writeFileSync(file, result);
  return {
    ...fields,
    result_path: file,
    hint: `Its result has ${grouped(result.length)} characters, too many for a reply, and is in ${file}. Have the program return less.`,
  };
}

export async function runReply(
  history: History,
  numbers: number[],
  caller: Caller,
  drawing: Drawing,
  warning?: string,
): Promise<Reply<RunResult>> {
  const { header } = history;
  const cells = cellsNumbered(history.state, numbers);
  const { options } = caller;
  const program = programFields(history, Math.min(options.maxOutputChars * 0.75, options.maxReplyBytes / 16));
  const taken = program.result === undefined ? 0 : JSON.stringify(program.result).length;
  const sources = cells.map((cell) => {
    const output = history.outputOf(cell.number);
    return withoutFinalError({ cell, output, entries: output.entries() });
  });
  const errors = cells.map((cell) => errorFor(caller, history, cell));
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
  const maxFiles = Math.min(MAX_FILES, Math.ceil(FILES_IN_ALL / cells.length));
  const status = statusOfAll(cells);
  const result: RunResult = {
    run: header.id,
    status,
    sandboxed: header.sandbox !== undefined,
    results: made.map(({ source, body }) => resultOf(source, body, maxFiles)),
    warning,
    hint: status === 'running' ? hints.runGoesOn(header.id) : undefined,
    ...program,
  };
  const wanted = made.flatMap(({ body }) => body.wanted.map((each, turn) => ({ ...each, turn })));
  const attach = wanted.length > 0 && caller.kind === 'model';
  return {
    result,
    pictures: attach ? await attachPictures(wanted, options, roomForPictures(options, result), drawing) : [],
  };
}
