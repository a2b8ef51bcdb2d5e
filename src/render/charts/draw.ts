/** Makes the picture of a chart. Each library is a bundle of its own, which is loaded on first need. */
import { createRequire } from 'node:module';
import { packageFile } from '../../config/installation.js';
import { charts } from '../../replies/errors/charts.js';
import { drawVega } from './draw-vega.js';
import { chartsIn, specIn } from './embedded.js';
import { drawableFigure } from './plotly-figure.js';
import type * as PlotlyBundle from './draw-plotly.js';
import type { Drawn, Library, Sketch } from './types.js';

/** Small text reads better when it is enlarged, but a model pays for each pixel. */
const MAX_SCALE = 2;
const USUAL_PX = 1000;
const MAX_PX = 3000;
/** A reply shrinks a longer chart so far that its labels blur. */
const READABLE_PX = 2600;
const NOT_XML = /[^\t\n\r\x20-\ufffd]/g;

async function drawPlotly(spec: Record<string, unknown>): Promise<Sketch> {
  const { figure, notes } = drawableFigure(spec);
  if (!figure) return { notes };
  const file = packageFile('dist', 'draw-plotly.js');
  const drawn = await (createRequire(file)(file) as typeof PlotlyBundle).drawFigure(figure);
  return drawn.svg === undefined ? drawn : { svg: drawn.svg, notes: [...notes, ...drawn.notes] };
}

/** The SVG goes to the image library as bytes, which leaves it no file or URL to refer to. */
async function rasterized(svg: string, notes: string[]): Promise<Drawn> {
  const { default: sharp } = await import('sharp');
  sharp.cache(false);
  sharp.concurrency(1);
  const bytes = Buffer.from(svg.replace(NOT_XML, ''));
  const tag = svg.slice(0, svg.indexOf('>'));
  const side = Math.max(
    1,
    ...Array.from(tag.matchAll(/ (?:width|height)="([\d.]+)"/g), ([, px]) => Number(px)),
  );
  const scale = Math.min(MAX_SCALE, Math.max(1, USUAL_PX / side), MAX_PX / side);
  const png = await sharp(bytes, { density: Math.max(1, 72 * scale), unlimited: true })
    .flatten({ background: 'white' })
    .png()
    .toBuffer();
  return { png, notes: side > READABLE_PX ? [...notes, charts.shrunk(Math.round(side))] : notes };
}

export async function drawChart(source: string, kind: Library | 'html'): Promise<Drawn> {
  const [chart] = kind === 'html' ? chartsIn(source) : [{ library: kind, spec: specIn(source) }];
  if (!chart) return { notes: [] };
  const { svg, notes } = await (chart.library === 'vega' ? drawVega : drawPlotly)(chart.spec);
  return svg === undefined ? { notes } : rasterized(svg, [...notes, charts.approximate]);
}
