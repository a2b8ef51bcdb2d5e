/**
 * Runs Vega, in a context that has only the language's own globals: see `draw-vega.ts`.
 * Text comes in and text goes out, so no object of the worker is within a spec's reach.
 */
import './vega-globals.js';
import * as vega from 'vega';
import { expressionInterpreter } from 'vega-interpreter';
import { compile, type TopLevelSpec } from 'vega-lite';
import { recordOf } from '../../util/values.js';
import { sampleOf } from './sample.js';
import { textWidth } from './text-width.js';

export interface VegaResult {
  svg: string;
  /** How many items of data the marks have, and how many of those the drawing leaves out. */
  items: number;
  dropped: number;
  hasImages: boolean;
  /** What the spec asked to load. */
  urls: string[];
  warnings: string[];
  errors: string[];
}

interface Mark {
  marktype: string;
  role: string;
  items: { x?: number; y?: number; href?: string; items?: Mark[] }[];
}

interface TextMetrics {
  width(item: { fontSize?: number; fontWeight?: unknown }, text: unknown): number;
}

const MAX_SYMBOLS = 20_000;
const ABOUT_INTERACTION = /^(Can not resolve event source|Scale bindings)/;

function marksIn(mark: Mark): Mark[] {
  if (mark.marktype !== 'group') return mark.role === 'mark' ? [mark] : [];
  return mark.items.flatMap(({ items = [] }) => items.flatMap(marksIn));
}

/** Vega would wait for the loader to pass each link and image. */
function removeAddresses(mark: Mark): void {
  if (mark.marktype === 'image') mark.items = [];
  for (const item of mark.items) {
    item.href = undefined;
    item.items?.forEach(removeAddresses);
  }
}

/** A layout by forces would stay at its first step, since no timer fires. */
function settled(key: string, value: unknown): unknown {
  if (key !== 'transform' || !Array.isArray(value)) return value;
  return value.map((step: unknown) =>
    recordOf(step).type === 'force' ? { ...recordOf(step), static: true } : step,
  );
}

const total = (marks: Mark[]): number => marks.reduce((sum, { items }) => sum + items.length, 0);

/** After the layout, so that scales and aggregates are those of all the data. */
function thin(marks: Mark[]): void {
  const large = marks.filter(({ marktype, items }) => marktype === 'symbol' && items.length > 500);
  const share = MAX_SYMBOLS / total(large);
  for (const mark of large) {
    const { items } = mark;
    const places = [items.map(({ x }) => x), items.map(({ y }) => y)];
    mark.items = sampleOf(items.length, share, places).flatMap((index) => items[index] ?? []);
  }
}

export async function draw(json: string, isLite: boolean): Promise<string> {
  const [urls, warnings, errors] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const logger = vega.logger(vega.Warn, undefined, (_, level, parts: unknown[]) => {
    const words = parts.map((part) => (part instanceof Error ? part.message : String(part)));
    if (!ABOUT_INTERACTION.test(words.join(' ')))
      (level === 'ERROR' ? errors : warnings).add(words.join(' '));
  });
  const refuse = (): Promise<never> => Promise.reject(new Error('not fetched'));
  const load = (url: string): Promise<never> => (urls.add(url), refuse());
  const loader = { load, sanitize: refuse, http: refuse, file: refuse };
  (vega as unknown as { textMetrics: TextMetrics }).textMetrics.width = (item, text) =>
    textWidth(String(text), item.fontSize ?? 11, item.fontWeight === 'bold');

  const given: unknown = JSON.parse(json, isLite ? undefined : settled);
  const spec = isLite
    ? compile(given as TopLevelSpec, { logger, config: { aria: false } }).spec
    : (given as vega.Spec);
  const view = new vega.View(vega.parse(spec, undefined, { ast: true }), {
    renderer: 'none',
    expr: expressionInterpreter,
    loader,
    logger,
  });
  await view.runAsync();
  const { root } = view.scenegraph() as unknown as { root: Mark };
  const marks = marksIn(root);
  const items = total(marks);
  thin(marks);
  const dropped = items - total(marks);
  removeAddresses(root);
  return JSON.stringify({
    svg: await view.toSVG(),
    items,
    dropped,
    hasImages: marks.some(({ marktype }) => marktype === 'image'),
    urls: [...urls],
    warnings: [...warnings],
    errors: [...errors],
  } satisfies VegaResult);
}
