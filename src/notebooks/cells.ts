/** A session's cells in nbformat 4.5. */
import path from 'node:path';
import { isRecord } from '../util/values.js';
import { omission } from '../outputs/text.js';
import { WIDGET_STATE, WIDGET_VIEW, type Display, type Entry, type Form } from '../outputs/types.js';
import { formAsJson } from '../store/blobs.js';
import type { CellOutput } from '../store/cell-output.js';
import type { CellSpec, EnvRecord, Header, KernelRecord, Prose } from '../store/records.js';
import type { Problem } from '../replies/errors/index.js';
import { FORK_MARK, markInWords } from '../replies/notices.js';
import { errorOf } from '../replies/outcomes.js';
import type { Outcome } from '../sessions/events.js';
import { codeThatRan } from '../sessions/lineage/code.js';
import type { Step } from '../sessions/lineage/step.js';
import { cellsBetween, type Cell } from '../sessions/state.js';
import type { History } from '../sessions/store.js';
import { WidgetState } from './widget-state.js';
import { ranOurSql, sqlSetup } from './sql.js';

export interface CellRecord {
  number: number;
  spec: CellSpec;
  outcome?: Outcome;
  error?: Problem;
  ran: boolean;
  prompted: boolean;
  /** A restore took its changes back. */
  undone: boolean;
  /** What happened to the kernel after it, such as a reset. */
  marks: string[];
}

export const OPENING = '{"nbformat":4,"nbformat_minor":5,"cells":[\n';

export function recordOfCell(history: History, cell: Cell): CellRecord {
  const { number, spec, outcome, prompted = false, marks, startedAt } = cell;
  return {
    number,
    spec,
    outcome,
    error: errorOf(history, cell),
    prompted,
    marks: marks.map(markInWords),
    ran: startedAt !== undefined,
    undone: history.state.timeline.undone.has(number),
  };
}

/** The whole file. `onCell` is told where each cell ends in it. */
export function* notebookParts(
  history: History,
  onCell?: (cell: number, end: number) => void,
  widgets = new WidgetState(),
): Generator<string> {
  let offset = 0;
  for (const part of headParts(history)) {
    offset += Buffer.byteLength(part);
    yield part;
  }
  for (const { number } of cellsBetween(history.state, 1)) {
    for (const part of partsOf(history, history.cell(number), widgets)) {
      offset += Buffer.byteLength(part);
      yield part;
    }
    onCell?.(number, offset);
  }
  yield closingOf(history.header, history.state.kernel, widgets);
}

/** A fork begins with the cells that made its variables. */
function* headParts({ header, lineage: { inherited } }: History): Generator<string> {
  yield `${OPENING}${titleOf(header)}\n`;
  if (inherited.some(ranOurSql)) yield sqlSetupCell();
  for (const [index, step] of inherited.entries()) yield* stepParts(`inherited-${index + 1}`, step);
  if (inherited.length > 0) yield markdownCell('forked', `---\n\n**${FORK_MARK}**`);
}

/** Whether running it again unattended would hang, kill the kernel, or do what was never done or was undone. */
function isUnsafeToRerun({ outcome, prompted, ran, undone }: CellRecord): boolean {
  return prompted || undone || !ran || (outcome?.status !== 'ok' && outcome?.status !== 'error');
}

/** A JSON string is a valid Python string too, so the data stays data. */
export function inputsCode(inputs: object): string {
  return `inputs = __import__("json").loads(${JSON.stringify(JSON.stringify(inputs))})`;
}

function markdown(id: string, source: string): string {
  return JSON.stringify({ cell_type: 'markdown', id, metadata: {}, source });
}

export function markdownCell(id: string, source: string): string {
  return `,${markdown(id, source)}\n`;
}

/** Markdown that shows these words as they are. */
export function markdownText(words: string): string {
  return words.replace(/[\\`*_[\]<>&$~|#]/g, '\\$&').replace(/\s/g, ' ');
}

function titleOf({ name, env, cwd, at, forkOf }: Header): string {
  const text = markdownText;
  const started = new Date(at).toISOString().slice(0, 16).replace('T', ' ');
  return markdown(
    'title',
    `# ${text(name)}\n\nA kernelmux session in env ${text(env.name)}, started ${started} UTC in ${text(cwd)}${forkOf === undefined ? '' : `, as a fork of session ${text(forkOf.name)}`}`,
  );
}

/** As a notebook's metadata names it. */
export function kernelspecOf(
  env?: EnvRecord,
  kernel?: KernelRecord,
): { name: string; display_name: string; language: string } {
  const name =
    kernel?.remote?.kernelspec ?? (env?.kernelspec === undefined ? 'python3' : path.basename(env.kernelspec));
  const language = kernel?.language ?? env?.language ?? 'python';
  return { display_name: name === 'python3' ? 'Python 3' : name, language, name };
}

export function closingOf(
  { id, name, env }: Header,
  kernel: KernelRecord | undefined,
  widgets: WidgetState,
  more: object = {},
): string {
  const kernelspec = kernelspecOf(env, kernel);
  const metadata = {
    kernelspec,
    language_info: { name: kernelspec.language, version: kernel?.version },
    kernelmux: { format: 1, id, name, ...more },
    widgets: widgets.metadata,
  };
  return `],"metadata":${JSON.stringify(metadata)}}\n`;
}

function opening(id: string, source: string, metadata: object, count: number | null): string {
  return `,${JSON.stringify({ cell_type: 'code', id, metadata, execution_count: count, source }).slice(0, -1)},"outputs":[`;
}

export function sqlSetupCell(): string {
  return `${opening('sql-setup', sqlSetup(), { jupyter: { source_hidden: true } }, null)}]}\n`;
}

function isFirstSql({ state, lineage }: History, cell: Cell): boolean {
  if (!ranOurSql(cell)) return false;
  for (let number = cell.number - 1; number > 0; number -= 1)
    if (ranOurSql(state.cells.get(number) ?? {})) return false;
  return !lineage.inherited.some(ranOurSql);
}

/** A cell that is there only to be run again, with what did run of it and no output. */
export function* stepParts(id: string, step: Step, metadata: object = {}): Generator<string> {
  const { cell, from, inputs, prompted } = step;
  const code = codeThatRan(step);
  if (!code) return;
  if (inputs) yield `${opening(`${id}-inputs`, inputsCode(inputs), metadata, null)}]}\n`;
  const tags = prompted && ['skip-execution'];
  yield `${opening(id, code, { ...metadata, tags, kernelmux: from ?? { cell } }, null)}]}\n`;
}

/** The notebook cells for one of the session's, each on a line that starts with its comma. No part is large. */
export function* partsOf(history: History, given: Cell, widgets: WidgetState): Generator<string> {
  const cell = recordOfCell(history, given);
  if (isFirstSql(history, given)) yield sqlSetupCell();
  yield* proseParts(`above-${cell.number}`, cell.spec.above);
  yield* codeParts(history, cell, widgets);
  yield* proseParts(`below-${cell.number}`, cell.spec.below);
  for (const [index, mark] of cell.marks.entries())
    yield markdownCell(`mark-${cell.number}-${index}`, `---\n\n**${mark}**`);
}

function proseParts(id: string, texts: Prose[] = []): string[] {
  return texts.map(({ source, isRaw, attachments }, index) => {
    const cell = {
      cell_type: isRaw ? 'raw' : 'markdown',
      id: `${id}-${index}`,
      metadata: {},
      source,
      attachments,
    };
    return `,${JSON.stringify(cell)}\n`;
  });
}

export function* codeParts(history: History, cell: CellRecord, widgets: WidgetState): Generator<string> {
  const { number, spec, outcome, error } = cell;
  const output = history.outputOf(number);
  if (spec.inputs && cell.ran) {
    const tags = cell.undone ? ['skip-execution'] : undefined;
    yield `${opening(`inputs-${number}`, inputsCode(spec.inputs), { tags }, null)}]}\n`;
  }

  // nbclient knows these tags, so the notebook reruns from top to bottom.
  const tags = isUnsafeToRerun(cell)
    ? ['skip-execution']
    : outcome?.status === 'error'
      ? ['raises-exception']
      : undefined;
  const kernelmux = {
    cell: number,
    status: outcome?.status ?? (cell.ran ? 'running' : 'queued'),
    duration_ms: outcome?.durationMs,
  };
  yield opening(`cell-${number}`, spec.code, { tags, kernelmux }, cell.ran ? number : null);
  const entries = withWidgets(output, (display) => widgets.take(number, display, output.folder));
  if (error && error.code !== 'exception') {
    const { code: name, message: value, traceback } = error;
    entries.push({
      kind: 'error',
      name,
      value,
      traceback: outcome?.status === 'died' && traceback ? `${traceback}\n${value}` : value,
    });
  }
  for (const [index, entry] of entries.entries()) {
    if (index > 0) yield ',';
    if (entry.kind === 'display') yield* displayParts(entry.display, number, output.folder);
    else yield JSON.stringify(outputOf(entry, output));
  }
  yield ']}\n';
}

/** A view with no state would show as an error, so such a widget is stored as its text. */
function withWidgets(output: CellOutput, keep: (display: Display) => boolean): Entry[] {
  return output.entries().map((entry) => {
    if (entry.kind !== 'display' || !(WIDGET_VIEW in entry.display.forms)) return entry;
    const left = keep(entry.display) ? [WIDGET_STATE] : [WIDGET_STATE, WIDGET_VIEW];
    const forms = Object.entries(entry.display.forms).filter(([mime]) => !left.includes(mime));
    return { ...entry, display: { ...entry.display, forms: Object.fromEntries(forms) } };
  });
}

function outputOf(entry: Exclude<Entry, { kind: 'display' }>, output: CellOutput): object {
  switch (entry.kind) {
    case 'stream':
      return { output_type: 'stream', name: entry.name, text: entry.text };
    case 'gap':
      output.syncTranscript();
      return {
        output_type: 'stream',
        name: 'stdout',
        text: `\n${omission(entry.chars, output.transcriptFile)}`,
      };
    case 'error':
      return {
        output_type: 'error',
        ename: entry.name,
        evalue: entry.value,
        traceback: entry.traceback.split('\n'),
      };
  }
}

function* displayParts(
  { result, metadata, forms, text, clipped }: Display,
  number: number,
  folder: string,
): Generator<string> {
  const kind = result
    ? { output_type: 'execute_result', execution_count: number }
    : { output_type: 'display_data' };
  yield `${JSON.stringify(kind).slice(0, -1)},"data":{"text/plain":`;
  const { 'text/plain': repr, ...others } = forms;
  const hasRepr = repr && !clipped && (yield* formParts('', 'text/plain', repr, folder));
  if (!hasRepr) yield JSON.stringify(text);
  for (const [mime, form] of Object.entries(others))
    yield* formParts(`,${JSON.stringify(mime)}:`, mime, form, folder);
  yield `},"metadata":${JSON.stringify(isRecord(metadata) ? metadata : {})}}`;
}

/** Returns whether the form is still there. If not, its `key` is left out too. */
function* formParts(key: string, mime: string, form: Form, folder: string): Generator<string, boolean> {
  let found = false;
  for (const part of formAsJson(folder, mime, form)) {
    yield found ? part : key + part;
    found = true;
  }
  return found;
}
