/** A chart's column of values: how libraries pack one, and how a summary tells it. */
import { count } from '../../util/format.js';
import { isRecord, listOf, stringOf } from '../../util/values.js';

/** Plotly and Bokeh send NumPy arrays as base64, each with its own names for the types. */
const TYPED = [
  ['f8', 'float64', Float64Array],
  ['f4', 'float32', Float32Array],
  ['i4', 'int32', Int32Array],
  ['u4', 'uint32', Uint32Array],
  ['i2', 'int16', Int16Array],
  ['u2', 'uint16', Uint16Array],
  ['i1', 'int8', Int8Array],
  ['u1', 'uint8', Uint8Array],
] as const;

export function unpacked(dtype: unknown, packed: Uint8Array): number[] {
  const Typed = TYPED.find(([short, long]) => dtype === short || dtype === long)?.[2];
  if (!Typed) return [];
  const bytes = new Uint8Array(packed);
  return Array.from(new Typed(bytes.buffer, 0, Math.floor(bytes.length / Typed.BYTES_PER_ELEMENT)));
}

/** Of one of Plotly's arrays, row after row. */
export function valuesOf(series: unknown): unknown[] {
  return isRecord(series)
    ? unpacked(series.dtype, Buffer.from(stringOf(series.bdata), 'base64'))
    : listOf(series).flat();
}

function show(value: unknown): string {
  // So Bokeh sends NaN and the infinities.
  if (isRecord(value) && value.type === 'number') return stringOf(value.value).slice(0, 40);
  return typeof value === 'number'
    ? String(Number(value.toPrecision(6)))
    : JSON.stringify(value ?? null).slice(0, 40);
}

export function describeSeries(values: unknown[], showValue = show): string {
  if (values.length <= 8) return `[${values.map((value) => showValue(value)).join(', ')}]`;
  const numbers = values.filter((value): value is number => Number.isFinite(value));
  const others = numbers.length ? [] : [...new Set(values)];
  if (others.length > 0 && others.length <= 8)
    return `${count(values.length, 'value')}, each one of ${describeSeries(others, showValue)}`;
  const sorted = others.filter((value) => value !== null).sort();
  const [first, last] = numbers.length
    ? [numbers.reduce((a, b) => Math.min(a, b)), numbers.reduce((a, b) => Math.max(a, b))]
    : [sorted[0], sorted.at(-1)];
  return `${count(values.length, 'value')} from ${showValue(first)} to ${showValue(last)}`;
}
