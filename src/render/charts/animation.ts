/** What Matplotlib's `to_jshtml` plays. */
import { charts } from '../../replies/errors/charts.js';
import { sniff } from '../images.js';
import type { Preview } from '../protocol.js';

/** A cell that ends with the call shows the page as Python writes a string. */
function fromRepr(repr: string): string {
  return repr.slice(1, -1).replace(/\\([n\\'])/g, (_, char: string) => (char === 'n' ? '\n' : char));
}

export function describeAnimation(source: string): Preview | undefined {
  if (!source.includes('function Animation(frames')) return undefined;
  const isRepr = source.startsWith("'");
  const html = isRepr ? fromRepr(source) : source;
  const frames = Array.from(html.matchAll(/\bframes\[\d+\] = "data:image\/[\w+]+;base64,([^"]*)"/g));
  if (frames.length === 0) return undefined;
  const interval = /new Animation\(frames, \w+, \w+, ([\d.]+)/.exec(html)?.[1];
  const last = Buffer.from(frames.at(-1)?.[1]?.replaceAll('\\\n', '') ?? '', 'base64');
  const picture = sniff(last) && { bytes: last, notes: [charts.lastFrame] };
  const what = charts.animation(frames.length, interval === undefined ? undefined : Number(interval));
  return {
    text: `${what} ${picture ? charts.lastFrame : charts.page}`,
    picture,
    page: isRepr ? html : undefined,
  };
}
