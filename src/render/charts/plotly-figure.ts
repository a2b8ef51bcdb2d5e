/** Turns a Plotly figure into one that can be drawn with no browser, and says how the two differ. */
import { charts } from '../../replies/errors/charts.js';
import { isRecord, listOf, recordOf, stringOf } from '../../util/values.js';
import { withoutMatrix } from './plotly-matrix.js';
import { sampleOf } from './sample.js';
import { valuesOf } from './series.js';
import type { Figure } from './types.js';

type Trace = Record<string, unknown>;

/** The others need WebGL or map tiles. */
const DRAWN =
  `scatter bar histogram histogram2d histogram2dcontour box violin heatmap contour image pie sunburst
  treemap icicle funnel funnelarea waterfall candlestick ohlc scatterpolar barpolar scatterternary indicator
  sankey table parcats choropleth scattergeo`.split(/\s+/);
const WEBGL = /^(scatter|scatterpolar|heatmap)gl$/;
/** Each marker is an element, and costs as much as a hundred points of a line. */
const MAX_MARKERS = 4000;
/** A trace keeps this many, so that a small group does not vanish beside a large one. */
const MIN_SAMPLE = 100;
const POSITIONS = ['x', 'y', 'r', 'theta', 'a', 'b', 'lat', 'lon'];
const MAX_BARS = 2000;
const CLEAR = 'rgba(255,255,255,0)';

const typeOf = (trace: Trace): string => (stringOf(trace.type) || 'scatter').slice(0, 40);
const lengthOf = (trace: Trace): number => Math.max(...POSITIONS.map((key) => valuesOf(trace[key]).length));
const pointsIn = (traces: Trace[]): number => traces.reduce((sum, trace) => sum + lengthOf(trace), 0);
const showsAllPoints = ({ boxpoints, points }: Trace): boolean => (boxpoints ?? points) === 'all';
/** Plotly Express makes a strip plot of boxes that cannot be seen. */
const isStrip = (trace: Trace): boolean => showsAllPoints(trace) && trace.fillcolor === CLEAR;
const hasMarkers = (trace: Trace): boolean =>
  isStrip(trace) ||
  (typeOf(trace).startsWith('scatter') &&
    /markers|text/.test(stringOf(trace.mode ?? (trace.type === 'scattergeo' && 'markers'))));

/** Cuts every list that has a value for each point, at any depth. */
function picked(value: unknown, length: number, chosen: number[]): unknown {
  if (isRecord(value) && !('bdata' in value))
    return Object.fromEntries(
      Object.entries(value).map(([key, each]) => [
        key,
        key === 'colorscale' ? each : picked(each, length, chosen),
      ]),
    );
  const values = Array.isArray(value) ? listOf(value) : valuesOf(value);
  if (values.length === length) return chosen.map((index) => values[index]);
  const columns = values.length / length;
  if (!isRecord(value) || !Number.isInteger(columns)) return value;
  return chosen.map((index) => values.slice(index * columns, (index + 1) * columns));
}

function sampled(trace: Trace, share: number): Trace {
  const length = lengthOf(trace);
  const whole = { ...trace };
  // Points with no x or y are placed by their index, which a sample would change.
  if (typeOf(trace) === 'scatter')
    for (const axis of ['x', 'y'])
      whole[axis] ??= Array.from(
        { length },
        (_, index) => Number(trace[`${axis}0`] ?? 0) + index * Number(trace[`d${axis}`] ?? 1),
      );
  const series = [...POSITIONS.map((key) => trace[key]), recordOf(trace.marker).color].map(valuesOf);
  return recordOf(picked(whole, length, sampleOf(length, Math.max(share, MIN_SAMPLE / length), series)));
}

function withFewerMarkers(data: Trace[], notes: string[]): Trace[] {
  const isCrowded = (trace: Trace): boolean => showsAllPoints(trace) && !isStrip(trace);
  if (pointsIn(data.filter(isCrowded)) > MAX_MARKERS) {
    notes.push(charts.onlyOutliers);
    data = data.map((trace) =>
      isCrowded(trace) ? { ...trace, boxpoints: 'outliers', points: 'outliers' } : trace,
    );
  }
  const total = pointsIn(data.filter(hasMarkers));
  if (total <= MAX_MARKERS * 1.25) return data;
  const fewer = data.map((trace) =>
    hasMarkers(trace) && lengthOf(trace) > MIN_SAMPLE ? sampled(trace, MAX_MARKERS / total) : trace,
  );
  const shown = pointsIn(fewer.filter(hasMarkers));
  if (shown < total) notes.push(charts.sampled(shown, total));
  return fewer;
}

/** Plotly Express gives each row a bar, and stacks those of one place. Undefined if bars differ in more than length. */
function stackedAsOne(trace: Trace): Trace | undefined {
  const [place, extent] = trace.orientation === 'h' ? ['y', 'x'] : ['x', 'y'];
  const [places, extents] = [valuesOf(trace[place]), valuesOf(trace[extent])];
  const styles = [trace.text, trace.base, trace.width, trace.offset, recordOf(trace.marker).color];
  const isPlain = styles.every((style) => valuesOf(style).length === 0) && !trace.texttemplate;
  if (!isPlain || trace.error_x || trace.error_y || places.length !== extents.length) return undefined;
  const sums = new Map<unknown, number>();
  for (const [index, value] of extents.entries()) {
    if (value !== null && (typeof value !== 'number' || value < 0)) return undefined;
    sums.set(places[index], (sums.get(places[index]) ?? 0) + (value || 0));
  }
  return { ...trace, [place]: [...sums.keys()], [extent]: [...sums.values()] };
}

function withFewerBars({ data, layout }: Figure, notes: string[]): Trace[] {
  const barsIn = (traces: Trace[]): number => pointsIn(traces.filter(({ type }) => type === 'bar'));
  if (barsIn(data) <= MAX_BARS || layout.barmode === 'overlay') return data;
  const fewer = data.map((trace) => (trace.type === 'bar' ? (stackedAsOne(trace) ?? trace) : trace));
  if (barsIn(fewer) < barsIn(data)) notes.push(charts.barsJoined);
  return fewer;
}

function isFetched({ source }: Record<string, unknown>): boolean {
  return source !== undefined && !stringOf(source).startsWith('data:image/');
}

/** With no figure, the notes say why. */
export function drawableFigure(spec: Record<string, unknown>): { figure?: Figure; notes: string[] } {
  const { data: given, layout } = withoutMatrix({
    data: listOf(spec.data).map(recordOf),
    layout: recordOf(spec.layout),
  });
  const traces = given.map((trace) => ({ ...trace, type: typeOf(trace).replace(WEBGL, '$1') }));
  const isDrawn = (trace: Trace): boolean => DRAWN.includes(typeOf(trace));
  const others = [...new Set(traces.filter((trace) => !isDrawn(trace)).map(typeOf))];
  if (others.length > 0 && !traces.some(isDrawn))
    return { notes: [charts.notDrawn(charts.browserOnly(others))] };

  const urls = given.map(({ geojson }) => stringOf(geojson)).filter(Boolean);
  if (urls.length > 0) return { notes: [charts.notFetched(urls), charts.notDrawn(charts.allUnfetched)] };

  const notes = others.length > 0 ? [charts.leftOut(others)] : [];
  if (given.some((trace) => WEBGL.test(typeOf(trace)))) notes.push(charts.webgl);
  // A hidden trace keeps its place, so that the others keep their colours.
  const kept = traces.map((trace) => (isDrawn(trace) ? trace : { visible: false }));
  const data = withFewerMarkers(withFewerBars({ data: kept, layout }, notes), notes);
  const images = listOf(layout.images).map(recordOf);
  if (images.some(isFetched)) notes.push(charts.noImages);
  if (listOf(spec.frames).length > 0) notes.push(charts.firstFrame(listOf(spec.frames).length));
  return {
    figure: { data, layout: { ...layout, images: images.filter((image) => !isFetched(image)) } },
    notes,
  };
}
