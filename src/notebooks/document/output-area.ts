/** Turns what a kernel sent into the outputs that JupyterLab would store for each cell. */
import { storable } from '../../outputs/display.js';
import { WIDGET_STATE, WIDGET_VIEW, type Bundle, type RawOutput } from '../../outputs/types.js';
import { recordOf } from '../../util/values.js';
import { linesOf } from './ipynb-writer.js';

/** nbformat keeps these as lists of lines. */
const IN_LINES = /^(text\/|application\/javascript$|image\/svg\+xml$)/;

type Shown = Extract<RawOutput, { data: Bundle }>;
type Output = Stream | Shown | Extract<RawOutput, { kind: 'error' }>;

/** Colours stay. Text after a carriage return overwrites its line in place. */
class Stream {
  readonly kind = 'stream';
  private readonly done: string[] = [];
  private line = '';
  private column = 0;

  constructor(readonly name: string) {}

  get text(): string {
    return this.done.join('') + this.line;
  }

  write(text: string): void {
    for (const [token] of text.matchAll(/[\r\n\b]|[^\r\n\b]+/g)) {
      const { line, column } = this;
      if (token === '\n') this.done.push(`${line}\n`);
      if (token === '\n' || token === '\r') [this.line, this.column] = [token === '\n' ? '' : line, 0];
      else if (token === '\b') {
        if (column > 0)
          [this.line, this.column] = [line.slice(0, column - 1) + line.slice(column + 1), column - 1];
      } else {
        this.line =
          column === line.length
            ? line + token
            : line.slice(0, column) + token + line.slice(column + token.length);
        this.column += token.length;
      }
    }
  }
}

export class OutputAreas {
  private readonly areas = new Map<number, { outputs: Output[]; clearsNext: boolean }>();
  private readonly byId = new Map<string, Shown[]>();

  add(cell: number, raw: RawOutput): void {
    const area = this.areas.get(cell) ?? { outputs: [], clearsNext: false };
    this.areas.set(cell, area);
    // Showing an id again updates it too.
    if ('data' in raw && raw.id !== undefined)
      for (const shown of this.byId.get(raw.id) ?? [])
        Object.assign(shown, { data: raw.data, metadata: raw.metadata });
    if (raw.kind === 'update') return;
    if (raw.kind === 'clear' ? !raw.wait : area.clearsNext) area.outputs = [];
    area.clearsNext = raw.kind === 'clear' && raw.wait;
    if (raw.kind === 'clear') return;
    if (raw.kind === 'stream') {
      const last = area.outputs.at(-1);
      const stream = last instanceof Stream && last.name === raw.name ? last : new Stream(raw.name);
      if (stream !== last) area.outputs.push(stream);
      return void stream.write(raw.text);
    }
    area.outputs.push(raw);
    if ('data' in raw && raw.id !== undefined) this.byId.set(raw.id, [...(this.byId.get(raw.id) ?? []), raw]);
  }

  /** The state of the widgets that are shown, by their ids. */
  get widgetModels(): Record<string, unknown> {
    const shown = [...this.byId.values()].flat();
    return Object.fromEntries(
      shown.flatMap(({ data }) => Object.entries(recordOf(recordOf(data[WIDGET_STATE]).state))),
    );
  }

  /** In the form of nbformat. */
  outputsOf(cell: number): object[] {
    return (this.areas.get(cell)?.outputs ?? []).map((output) => {
      if (output.kind === 'stream')
        return { output_type: 'stream', name: output.name, text: linesOf(output.text.toWellFormed()) };
      if (output.kind === 'error')
        return {
          output_type: 'error',
          ename: output.name,
          evalue: output.value,
          traceback: output.traceback.split('\n'),
        };
      // A view without its state would show as an error.
      const left = WIDGET_STATE in output.data ? WIDGET_STATE : WIDGET_VIEW;
      const forms = Object.entries(output.data)
        .filter(([mime]) => mime !== left)
        .map(([mime, given]): [string, unknown] => {
          const form = storable(mime, given);
          return [mime, typeof form === 'string' && IN_LINES.test(mime) ? linesOf(form) : form];
        });
      // Our kernel adds this for a figure's page.
      const metadata = Object.entries(output.metadata).filter(([key]) => key !== 'plotlyjs');
      const shown = { data: Object.fromEntries(forms), metadata: Object.fromEntries(metadata) };
      return output.kind === 'result'
        ? { output_type: 'execute_result', execution_count: cell, ...shown }
        : { output_type: 'display_data', ...shown };
    });
  }
}
