/** A Plotly figure as a few lines for the model, and as a page for a person. */
import { isRecord, listOf, recordOf, stringOf } from '../util/values.js';
import { count } from '../util/format.js';

export const PLOTLY = 'application/vnd.plotly.v1+json';

const MAX_TRACES = 12;
const SERIES = ['x', 'y', 'z', 'labels', 'values', 'lat', 'lon', 'r', 'theta', 'locations'];
/** Plotly 6 sends NumPy arrays as base64. */
const TYPED = {
  f8: Float64Array,
  f4: Float32Array,
  i4: Int32Array,
  u4: Uint32Array,
  i2: Int16Array,
  u2: Uint16Array,
  i1: Int8Array,
  u1: Uint8Array,
};

function valuesOf(series: unknown): unknown[] {
  if (!isRecord(series)) return listOf(series).flat();
  const Typed = Object.entries(TYPED).find(([dtype]) => dtype === series.dtype)?.[1];
  if (!Typed) return [];
  const bytes = new Uint8Array(Buffer.from(stringOf(series.bdata), 'base64'));
  return Array.from(new Typed(bytes.buffer, 0, Math.floor(bytes.length / Typed.BYTES_PER_ELEMENT)));
}

function describeSeries(values: unknown[]): string {
  const show = (value: unknown): string =>
    typeof value === 'number' ? String(Number(value.toPrecision(6))) : JSON.stringify(value).slice(0, 40);
  if (values.length <= 8) return `[${values.map(show).join(', ')}]`;
  const numbers = values.filter((value): value is number => Number.isFinite(value));
  const [first, last] = numbers.length
    ? [numbers.reduce((a, b) => Math.min(a, b)), numbers.reduce((a, b) => Math.max(a, b))]
    : [values[0], values.at(-1)];
  return `${count(values.length, 'value')} from ${show(first)} to ${show(last)}`;
}

function titleOf(owner: unknown): string {
  const { title } = recordOf(owner);
  return (stringOf(title) || stringOf(recordOf(title).text)).slice(0, 200);
}

export function plotlySummary(figure: unknown): string {
  const { data, layout } = recordOf(figure);
  const traces = listOf(data).map(recordOf);
  const axes = ['x', 'y'].flatMap((axis) => {
    const title = titleOf(recordOf(layout)[`${axis}axis`]);
    return title ? [`${axis} axis: ${title}`] : [];
  });
  const title = titleOf(layout);
  const lines = traces.slice(0, MAX_TRACES).map((trace) => {
    const kind = [stringOf(trace.type) || 'scatter', stringOf(trace.mode), stringOf(trace.name)].map((word) =>
      word.slice(0, 80),
    );
    const series = SERIES.filter((key) => key in trace).map(
      (key) => `${key} ${describeSeries(valuesOf(trace[key]))}`,
    );
    return `- ${kind.filter(Boolean).join(', ')}: ${series.join('; ')}`;
  });
  if (traces.length > MAX_TRACES) lines.push(`- and ${traces.length - MAX_TRACES} more`);
  const heading = [`Plotly figure${title && ` "${title}"`}`, count(traces.length, 'trace'), ...axes];
  return [heading.join(', '), ...lines].join('\n');
}

export function plotlyPage(json: string, version: string): string {
  const script = `plotly-${/^\d+\.\d+\.\d+$/.test(version) ? version : '3.0.1'}.min.js`;
  return `<!doctype html>
<meta charset="utf-8">
<title>Plotly figure</title>
<div id="figure" style="height:95vh"></div>
<script id="data" type="application/json">${json.replaceAll('<', '\\u003c')}</script>
<script src="https://cdn.plot.ly/${script}"></script>
<script>Plotly.newPlot('figure', JSON.parse(document.getElementById('data').textContent));</script>
`;
}
