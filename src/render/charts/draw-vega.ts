/** Draws a Vega-Lite or Vega spec, in a new context with no files, no network and no `eval`. */
import fs from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import vm from 'node:vm';
import { packageFile } from '../../config/installation.js';
import { charts } from '../../replies/errors/charts.js';
import { recordOf, stringOf } from '../../util/values.js';
import { isVegaLite } from './embedded.js';
import type { Sketch } from './types.js';
import type { draw, VegaResult } from './vega-inside.js';

const MAX_WARNINGS = 3;
/** These follow from data that is absent, which has a note of its own. */
const SYMPTOM = /^(Infinite extent|Loading failed|Data ingestion failed)/;

export async function drawVega(spec: Record<string, unknown>): Promise<Sketch> {
  const context = vm.createContext(Object.create(null) as object, {
    codeGeneration: { strings: false, wasm: false },
  });
  const source = fs.readFileSync(packageFile('dist', 'vega.js'), 'utf8');
  const inside = vm.runInContext(source, context) as { draw: typeof draw };
  let result: VegaResult;
  try {
    // The context has no timers or I/O, so what has not ended by the next turn never will.
    const json = await Promise.race([inside.draw(JSON.stringify(spec), isVegaLite(spec)), setImmediate()]);
    if (!json) return { notes: [charts.notDrawn(charts.waits)] };
    result = JSON.parse(json) as VegaResult;
  } catch (error) {
    // An error of another context is no `Error` here.
    return { notes: [charts.notDrawn(charts.failedIn('Vega', stringOf(recordOf(error).message)))] };
  }
  const { svg, items, dropped, hasImages, urls, warnings, errors } = result;
  const notes = urls.length > 0 ? [charts.notFetched(urls)] : [];
  const refused = (why: string): Sketch => ({ notes: [...notes, charts.notDrawn(why)] });
  if (urls.length > 0 && items === 0) return refused(charts.allUnfetched);
  if (errors[0] !== undefined) return refused(charts.failedIn('Vega', errors[0]));
  if (/^<svg[^>]* (width|height)="0"/.test(svg)) return refused(charts.noSize);
  const told = warnings.filter((warning) => (items > 0 && urls.length === 0) || !SYMPTOM.test(warning));
  notes.push(...told.slice(0, MAX_WARNINGS).map(charts.libraryWarning));
  if (items === 0) notes.push(charts.empty);
  if (dropped > 0) notes.push(charts.sampled(items - dropped, items));
  if (hasImages) notes.push(charts.noImages);
  return { svg, notes };
}
