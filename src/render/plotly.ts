/** A Plotly figure as a few lines for the model, and as a page for a person. */
import { listOf, recordOf, stringOf } from '../util/values.js';
import { count } from '../util/format.js';
import { describeSeries, valuesOf } from './charts/series.js';

export const PLOTLY = 'application/vnd.plotly.v1+json';

const MAX_TRACES = 12;
const SERIES = ['base', 'x', 'y', 'z', 'labels', 'values', 'lat', 'lon', 'r', 'theta', 'locations'];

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
    const isHidden = trace.visible === false || trace.visible === 'legendonly';
    const kind = [
      stringOf(trace.type) || 'scatter',
      stringOf(trace.mode),
      stringOf(trace.name),
      isHidden ? 'hidden' : '',
    ].map((word) => word.slice(0, 80));
    const series = SERIES.filter((key) => key in trace).map(
      (key) => `${key} ${describeSeries(valuesOf(trace[key]))}`,
    );
    return `- ${kind.filter(Boolean).join(', ')}: ${series.join('; ')}`;
  });
  if (traces.length > MAX_TRACES) lines.push(`- and ${traces.length - MAX_TRACES} more`);
  const heading = [`Plotly figure${title && ` "${title}"`}`, count(traces.length, 'trace'), ...axes];
  return [heading.join(', '), ...lines].join('\n');
}

/** An empty figure is not worth a worker. */
export function hasContent(figure: unknown): boolean {
  const { data, layout } = recordOf(figure);
  const { shapes, annotations, images } = recordOf(layout);
  return [data, shapes, annotations, images].some((items) => listOf(items).length > 0);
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
