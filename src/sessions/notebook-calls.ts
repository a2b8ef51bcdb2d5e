/** Saving a session as a notebook, and running one in a session. */
import fs from 'node:fs';
import path from 'node:path';
import { holdFolder } from '../sandbox/paths.js';
import { isRestricted, type Caller } from '../config/caller.js';
import { fail, problems } from '../replies/errors/index.js';
import { isFile, isInside, realPath } from '../util/files.js';
import { resolvePath } from '../config/platform.js';
import { count, quoted } from '../util/format.js';
import { stampOf, writeWhole } from '../notebooks/file.js';
import { readNotebook } from '../notebooks/read.js';
import { scriptOf, usesMagics } from '../notebooks/script.js';
import type { Header } from '../store/records.js';
import { admit, follow, interruptOnCancel, languageFor, specOf, type Call } from './calls.js';
import { notebookParts, recordOfCell } from './notebook.js';
import { sessionName } from './requests.js';
import type { CellReply } from './results.js';
import { cellsInWords, sentences } from './variables/words.js';

export interface Saved {
  ok: true;
  session: string;
  path: string;
  cells: number;
  warning?: string;
}

/** The folder that a caller's paths must stay in, if there is one. */
function rootFor(caller: Caller, header: Header | undefined, file: string): string | undefined {
  if (isRestricted(caller)) return header?.folder ?? caller.options.workspace;
  const root = header?.sandbox?.root;
  return root !== undefined && isInside(root, file) ? root : undefined; // Confined code may have planted a link.
}

export async function saveNotebook({ registry, caller }: Call, name: string, given: string): Promise<Saved> {
  const { ledger, header } = registry.get(caller, sessionName(name));
  const file = resolvePath(caller.machine, header.cwd, given);
  const kind = path.extname(file).toLowerCase();
  if (kind !== '.ipynb' && kind !== '.py')
    fail(problems.badArgument('path', 'must end in .ipynb or .py', 'such as "analysis.ipynb".'));
  if (kind === '.py' && (ledger.language ?? 'python') !== 'python')
    fail(problems.pythonOnly('A .py file', ledger.language ?? '', 'Save it as .ipynb.'));
  const root = rootFor(caller, header, file);
  if (root === undefined) fs.mkdirSync(path.dirname(file), { recursive: true });
  const folder = root === undefined ? undefined : holdFolder(root, path.dirname(file), true);
  const place = path.join(folder?.path ?? path.dirname(file), path.basename(file));
  const target = (): string => {
    const stamp = stampOf(place);
    return stamp === undefined || stamp === ledger.saved.get(file)
      ? place
      : fail(problems.notOurs(file, ledger.saved.has(file)));
  };
  const cells = [...ledger.cells.values()].map((cell) => recordOfCell(ledger, cell));
  try {
    await writeWhole(
      path.dirname(target()),
      kind === '.py' ? cells.map(scriptOf) : notebookParts(ledger),
      target,
    );
    ledger.record({ t: 'saved', file, stamp: stampOf(place) ?? '' });
  } finally {
    folder?.close();
  }

  const magical =
    kind === '.py' && cells.some((cell) => cell.outcome?.status === 'ok' && usesMagics(cell.spec.code));
  const undone = cells.filter((cell) => cell.undone).map((cell) => cell.number);
  const warning =
    sentences(
      undone.length > 0 && `A rerun leaves out ${cellsInWords(undone)}, which a restore undid.`,
      header.forkOf &&
        `The cells of session ${quoted(header.forkOf.name)}, which this one was forked from, are not in it.`,
      magical &&
        'Some cells use IPython syntax, so plain python cannot run the script; run_notebook and editors with cells can.',
    ) || undefined;
  return { ok: true, session: header.name, path: file, cells: cells.length, warning };
}

export interface RunRequest {
  session: string;
  path: string;
  cells?: string;
  env?: string;
  wait_s?: number;
}

/** Numbers from 1, in the order given. */
function selection(text: string, total: number): number[] {
  const refuse = (fault: string): never =>
    fail(
      problems.badArgument(
        'cells',
        fault,
        `numbers and ranges such as "1-3,7,9-". This notebook has ${count(total, 'code cell')}.`,
      ),
    );
  return text
    .replace(/^\s*\[|\]\s*$/g, '')
    .split(',')
    .flatMap((part) => {
      const [, first, dash, last] =
        /^\s*(\d+)\s*(?:(-)\s*(\d*)\s*)?$/.exec(part) ?? refuse('is not a list of numbers and ranges');
      const [from, to] = [Number(first), dash ? Number(last || total) : Number(first)];
      if (from < 1 || to > total || from > to) refuse(`has ${part.trim()}, which is out of range`);
      return Array.from({ length: to - from + 1 }, (_, step) => from + step);
    });
}

/** The cells are queued together, so one that fails has the rest skipped. */
export async function runNotebook(call: Call, request: RunRequest): Promise<CellReply> {
  const { registry, caller } = call;
  const name = sessionName(request.session);
  const existing = registry.find(caller, name);
  const bases = [existing?.header.cwd ?? caller.options.workspace, caller.options.workspace];
  const places = bases.map((base) => resolvePath(caller.machine, base, request.path));
  const file = places.find(isFile) ?? places[0] ?? request.path;
  const { cells, language } = readNotebook(file, rootFor(caller, existing?.header, file));
  const ours = languageFor(call, name, request.env);
  if (language && ours && language.replace(/^i?python\d*$/, 'python') !== ours)
    fail(problems.otherLanguage(file, language, ours));

  const all = cells.map((cell, index) => ({ ...cell, index: index + 1 }));
  const named =
    request.cells === undefined
      ? undefined
      : selection(request.cells, all.length).flatMap((index) => all[index - 1] ?? []);
  const chosen = (named ?? all.filter(({ skip }) => !skip)).filter(({ code }) => code.trim() !== '');
  const specs = chosen.map(({ code, index }) => ({
    index,
    spec: specOf(caller, { code }, ours ?? 'python'),
  }));
  if (specs.length === 0) fail(problems.badNotebook(file, 'it has no code to run'));

  const { session, warnings } = admit(call, name, {
    env: request.env,
    cwd: existing || ours === undefined ? undefined : path.dirname(file),
  });
  if (!session.header.env.remote && session.header.cwd !== realPath(path.dirname(file)))
    warnings.push(
      `The session started in ${session.header.cwd}, so the notebook's relative paths may not hold.`,
    );
  const tagged = named ? 0 : all.filter(({ skip }) => skip).length;
  if (tagged > 0) warnings.push(`Left out ${count(tagged, 'cell')} tagged skip-execution.`);
  const first = session.ledger.lastNumber + 1;
  const sent = specs.map(({ spec, index }) =>
    session.submit({ ...spec, batch: { file, index, first, size: specs.length } }, caller),
  );
  interruptOnCancel(call, session, sent);
  return follow(call, session, sent, request.wait_s, { whole: true, warnings });
}
