/** Estimates the boxes of SVG elements, which jsdom does not lay out. */
import { svgPathProperties } from 'svg-path-properties';
import { textWidth } from './text-width.js';

type Point = readonly [x: number, y: number];

export type Box = Record<'x' | 'y' | 'left' | 'top' | 'right' | 'bottom' | 'width' | 'height', number>;

/** In em, above and below the baseline. */
const [ASCENT, DESCENT] = [0.93, 0.24];

const numberIn = (element: Element, name: string): number =>
  parseFloat(element.getAttribute(name) ?? '') || 0;

function corners(x: number, y: number, width: number, height: number): Point[] {
  return [x, x + width].flatMap((each): Point[] => [
    [each, y],
    [each, y + height],
  ]);
}

function inherited(element: Element | null, property: string): string {
  if (!element) return '';
  const own = (element as SVGElement).style.getPropertyValue(property) || element.getAttribute(property);
  return own ?? inherited(element.parentElement, property);
}

/** Plotly gives sizes in pixels, and in percent for sub- and superscripts. */
function fontSizeOf(element: Element | null): number {
  if (!element) return 12;
  const own = (element as SVGElement).style.getPropertyValue('font-size');
  if (own.endsWith('px')) return parseFloat(own);
  return fontSizeOf(element.parentElement) * (own.endsWith('%') ? parseFloat(own) / 100 : 1);
}

export function widthOfText(element: Element): number {
  const [size, isBold] = [fontSizeOf(element), /bold|[6-9]00/.test(inherited(element, 'font-weight'))];
  let width = 0;
  for (let node = element.firstChild; node; node = node.nextSibling)
    width +=
      node.nodeType === node.TEXT_NODE
        ? textWidth(node.nodeValue ?? '', size, isBold)
        : widthOfText(node as Element);
  return width;
}

function childrenOf(element: Element): Element[] {
  const children = [];
  for (let child = element.firstElementChild; child; child = child.nextElementSibling) children.push(child);
  return children;
}

function textCorners(text: Element): Point[] {
  if (!text.textContent) return [];
  const size = fontSizeOf(text);
  const lines = childrenOf(text).filter((child) => child.getAttribute('class') === 'line');
  const anchor = inherited(text, 'text-anchor');
  return (lines.length > 0 ? lines : [text]).flatMap((line) => {
    const width = widthOfText(line);
    const dy = numberIn(line, 'dy') * (line.getAttribute('dy')?.endsWith('em') ? size : 1);
    const x = numberIn(text, 'x') - (anchor === 'middle' ? width / 2 : anchor === 'end' ? width : 0);
    return corners(x, numberIn(text, 'y') + dy - ASCENT * size, width, (ASCENT + DESCENT) * size);
  });
}

export function pathOf(element: Element): InstanceType<typeof svgPathProperties> {
  return new svgPathProperties(element.getAttribute('d') || 'M0,0');
}

/** In the element's own coordinates. */
function outlineOf(element: Element): Point[] {
  if (inherited(element, 'display') === 'none') return [];
  const of = (name: string): number => numberIn(element, name);
  switch (element.localName) {
    case 'text':
      return textCorners(element);
    case 'rect':
    case 'image':
    case 'svg':
      return corners(of('x'), of('y'), of('width'), of('height'));
    case 'path':
      return pathOf(element)
        .getParts()
        .flatMap(({ start, end }): Point[] => [
          [start.x, start.y],
          [end.x, end.y],
        ]);
    default:
      return childrenOf(element).flatMap((child) => transformed(child, outlineOf(child)));
  }
}

function transformed(element: Element, points: Point[]): Point[] {
  const steps = [...(element.getAttribute('transform') ?? '').matchAll(/(\w+)\(([^)]*)\)/g)];
  return steps.reduceRight((moved, [, name, list = '']) => {
    const [a = 0, b, c = 0] = list
      .trim()
      .split(/[\s,]+/)
      .map(Number);
    const [cos, sin] = [Math.cos((a * Math.PI) / 180), Math.sin((a * Math.PI) / 180)];
    return moved.map(([x, y]): Point => {
      if (name === 'translate') return [x + a, y + (b ?? 0)];
      if (name === 'scale') return [x * a, y * (b ?? a)];
      if (name !== 'rotate') return [x, y];
      const [dx, dy] = [x - (b ?? 0), y - c];
      return [(b ?? 0) + dx * cos - dy * sin, c + dx * sin + dy * cos];
    });
  }, points);
}

function boxAround(points: Point[]): Box {
  let [left, top] = points[0] ?? [0, 0];
  let [right, bottom] = [left, top];
  for (const [x, y] of points)
    [left, top, right, bottom] = [
      Math.min(left, x),
      Math.min(top, y),
      Math.max(right, x),
      Math.max(bottom, y),
    ];
  return { x: left, y: top, left, top, right, bottom, width: right - left, height: bottom - top };
}

export function ownBox(element: Element): Box {
  return boxAround(outlineOf(element));
}

export function boxOnPage(element: Element): Box {
  let points = outlineOf(element);
  for (let each: Element | null = element; each; each = each.parentElement)
    points = transformed(each, points);
  return boxAround(points);
}
