/** What Vega expects of a browser. Timers never fire, since a picture is one moment. */

function copy(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copy);
  if (value instanceof Set) return new Set([...value].map(copy));
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, copy(each)]));
}

const never = (): number => 0;

Object.assign(globalThis, {
  structuredClone: copy,
  setTimeout: never,
  setInterval: never,
  clearTimeout: never,
  clearInterval: never,
});
