/** A session's cells in nbformat 4.5. */
import { isRecord } from '../../core/values.js';
import { omission } from '../../outputs/text.js';
import type { Display, Entry } from '../../outputs/types.js';
import { readForm } from '../blobs.js';
import type { CellOutput } from '../cell-output.js';
import type { CellSpec, Header, Outcome } from '../records.js';

export interface CellRecord {
  number: number;
  spec: CellSpec;
  outcome?: Outcome;
  ran: boolean;
  prompted: boolean;
  /** What happened to the kernel after it, such as a reset. */
  marks: string[];
}

export const OPENING = '{"nbformat":4,"nbformat_minor":5,"cells":[\n';

/** Whether running it again unattended would hang, kill the kernel, or do what was never done. */
export function isUnsafeToRerun({ outcome, prompted, ran }: CellRecord): boolean {
  return prompted || !ran || (outcome?.status !== 'ok' && outcome?.status !== 'error');
}

/** A JSON string is a valid Python string too, so the data stays data. */
export function inputsCode(inputs: object): string {
  return `inputs = __import__("json").loads(${JSON.stringify(JSON.stringify(inputs))})`;
}

function markdown(id: string, source: string): object {
  return { cell_type: 'markdown', id, metadata: {}, source };
}

export function titleOf({ name, env, cwd, at }: Header): string {
  const text = (words: string): string => words.replace(/[!-/:-@[-`{-~]/g, '\\$&').replace(/\s/g, ' ');
  const started = new Date(at).toISOString().slice(0, 16).replace('T', ' ');
  return JSON.stringify(
    markdown(
      'title',
      `# ${text(name)}\n\nA kernelmux session in env ${text(env.name)}, started ${started} UTC in ${text(cwd)}`,
    ),
  );
}

export function closingOf({ id, name }: Header, version: string | undefined): string {
  const metadata = {
    kernelspec: { name: 'python3', display_name: 'Python 3', language: 'python' },
    language_info: { name: 'python', version },
    kernelmux: { format: 1, id, name },
  };
  return `],"metadata":${JSON.stringify(metadata)}}\n`;
}

/** The notebook cells for one of the session's, each on a line that starts with its comma. */
export function linesOf(cell: CellRecord, output: CellOutput): string {
  const { number, spec, outcome } = cell;
  const code = (
    id: string,
    source: string,
    metadata: object,
    count: number | null,
    outputs: object[],
  ): object => ({
    cell_type: 'code',
    id,
    metadata,
    execution_count: count,
    source,
    outputs,
  });
  const outputs = output.entries().map((entry) => outputOf(entry, number, output));
  if (outcome?.error && outcome.error.code !== 'exception') {
    const { code: name, message, traceback } = outcome.error;
    const lines = outcome.status === 'died' && traceback ? traceback.split('\n') : [];
    outputs.push({ output_type: 'error', ename: name, evalue: message, traceback: [...lines, message] });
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
  const cells = [
    ...(spec.inputs && cell.ran ? [code(`inputs-${number}`, inputsCode(spec.inputs), {}, null, [])] : []),
    code(`cell-${number}`, spec.code, { tags, kernelmux }, cell.ran ? number : null, outputs),
    ...cell.marks.map((mark, index) => markdown(`mark-${number}-${index}`, `---\n\n**${mark}**`)),
  ];
  return cells.map((each) => `,${JSON.stringify(each)}\n`).join('');
}

function outputOf(entry: Entry, number: number, output: CellOutput): object {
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
    case 'display': {
      const { display } = entry;
      const shown = {
        data: bundleOf(display, output.folder),
        metadata: isRecord(display.metadata) ? display.metadata : {},
      };
      return display.result
        ? { output_type: 'execute_result', execution_count: number, ...shown }
        : { output_type: 'display_data', ...shown };
    }
  }
}

function bundleOf({ forms, text, clipped }: Display, folder: string): object {
  const wanted = Object.entries(forms).filter(([mime]) => !(clipped && mime === 'text/plain'));
  const values = wanted.map(([mime, form]) => [mime, readForm(folder, form)] as const);
  return { 'text/plain': text, ...Object.fromEntries(values.filter(([, value]) => value !== undefined)) };
}
