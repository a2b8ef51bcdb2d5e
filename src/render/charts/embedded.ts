/** Finds the charts in a page's scripts by reading their JSON. No script is run. */
import { isRecord, listOf, parseJson, recordOf } from '../../util/values.js';
import type { Chart } from './types.js';

const VEGA_START = /(?:\}\)\(|\b\w*[sS]pec\w{0,40} ?= ?|\bvegaEmbed\([^,()]{1,200},\s{0,200})(?=\{\s*")/g;
const PLOTLY_START = /\bPlotly\.(?:newPlot|react)\(\s*["'][^"']{1,200}["'],\s*(?=\[)/g;

/** The list or object that starts at an index, and the index after it. Python writes NaN there, which becomes null. */
export function jsonAt(source: string, start: number): { value: unknown; end: number } {
  const parts: string[] = [];
  const token = /["\\[\]{}]|NaN|-?Infinity/g;
  let [depth, copied, isInString] = [0, start, false];
  token.lastIndex = start;
  for (let match; (match = token.exec(source));) {
    const [text] = match;
    if (text === '\\') token.lastIndex += 1;
    else if (text === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (text.length > 1) {
      parts.push(source.slice(copied, match.index), 'null');
      copied = token.lastIndex;
    } else if ((depth += '[{'.includes(text) ? 1 : -1) === 0)
      return {
        value: parseJson(parts.join('') + source.slice(copied, token.lastIndex)),
        end: token.lastIndex,
      };
  }
  return { value: undefined, end: source.length };
}

/** The values that follow each match of a global pattern. No part of the source is read twice. */
export function* jsonAfter(source: string, start: RegExp): Generator<{ value: unknown; end: number }> {
  let end = 0;
  for (const match of source.matchAll(start)) {
    if (match.index < end) continue;
    const found = jsonAt(source, match.index + match[0].length);
    end = found.end;
    yield found;
  }
}

export function isVegaLite(spec: Record<string, unknown>): boolean {
  return ['mark', 'layer', 'spec', 'concat', 'hconcat', 'vconcat'].some((key) => key in spec);
}

export function chartsIn(html: string): Chart[] {
  const found: Chart[] = [];
  if (html.includes('vegaEmbed'))
    for (const { value } of jsonAfter(html, VEGA_START))
      if (isRecord(value) && (isVegaLite(value) || 'marks' in value))
        found.push({ library: 'vega', spec: value });
  for (const { value: data, end } of jsonAfter(html, PLOTLY_START)) {
    const gap = /^,\s*(?=\{)/.exec(html.slice(end, end + 200));
    const layout = gap ? jsonAt(html, end + gap[0].length).value : {};
    const [frames] = jsonAfter(html.slice(end), /\bPlotly\.addFrames\('[^']{1,200}', (?=\[)/g);
    if (data && layout)
      found.push({ library: 'plotly', spec: { data, layout, frames: listOf(frames?.value) } });
  }
  return found;
}

/** A spec that was sent as a form of its own, as a structure or as its text. */
export function specIn(json: string): Record<string, unknown> {
  const value: unknown = JSON.parse(json);
  return recordOf(typeof value === 'string' ? JSON.parse(value) : value);
}

/** Undoes Python's `html.escape`. */
export function unescaped(html: string): string {
  return html
    .replaceAll('&lt;', '<')
    .replaceAll('&gt;', '>')
    .replaceAll('&quot;', '"')
    .replaceAll('&#x27;', "'")
    .replaceAll('&amp;', '&');
}
