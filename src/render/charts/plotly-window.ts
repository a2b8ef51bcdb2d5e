/** A window for plotly.js. It runs no script of its document, loads nothing, and has no way to make a request. */
import { JSDOM, VirtualConsole, type DOMWindow } from 'jsdom';
import { Canvas } from './canvas.js';
import { boxOnPage, ownBox, pathOf, widthOfText } from './svg-boxes.js';

export interface PlotlyWindow {
  window: DOMWindow;
  context: ReturnType<JSDOM['getInternalVMContext']>;
  /** By the text that stands for each in the drawing, since a PNG cannot be made while Plotly waits. */
  canvases: Map<string, Canvas>;
}

/** Plotly waits for an image to load, and then uses only its URL. */
class UnloadedImage {
  onload?: () => void;

  setAttribute(name: string): void {
    if (name === 'src') queueMicrotask(() => this.onload?.());
  }
}

function addLayout(window: DOMWindow): void {
  const paths = new WeakMap<Element, { outline: string | null; path: ReturnType<typeof pathOf> }>();
  const measured = (element: Element): ReturnType<typeof pathOf> => {
    const [known, outline] = [paths.get(element), element.getAttribute('d')];
    const path = known?.outline === outline ? known.path : pathOf(element);
    paths.set(element, { outline, path });
    return path;
  };
  const methods: Record<string, (element: Element, length: number) => unknown> = {
    getBBox: ownBox,
    getBoundingClientRect: boxOnPage,
    getComputedTextLength: widthOfText,
    getTotalLength: (element) => measured(element).getTotalLength(),
    getPointAtLength: (element, length) => measured(element).getPointAtLength(length),
  };
  for (const [name, method] of Object.entries(methods))
    Object.defineProperty(window.SVGElement.prototype, name, {
      value(this: Element, length: number) {
        return method(this, length);
      },
    });
}

function addCanvas(window: DOMWindow): Map<string, Canvas> {
  const contexts = new WeakMap<HTMLCanvasElement, Canvas>();
  const canvases = new Map<string, Canvas>();
  Object.assign(window.HTMLCanvasElement.prototype, {
    getContext(this: HTMLCanvasElement, kind: string) {
      if (kind !== '2d') return null;
      const canvas = contexts.get(this) ?? new Canvas(this.width, this.height);
      contexts.set(this, canvas);
      return canvas;
    },
    toDataURL(this: HTMLCanvasElement) {
      const [name, canvas] = [`data:canvas-${canvases.size};`, contexts.get(this)];
      if (canvas) canvases.set(name, canvas);
      return name;
    },
  });
  return canvases;
}

export function plotlyWindow(): PlotlyWindow {
  const dom = new JSDOM('<!doctype html><div id="figure"></div>', {
    runScripts: 'outside-only',
    pretendToBeVisual: true,
    virtualConsole: new VirtualConsole(),
  });
  const { window } = dom;
  Object.assign(window, {
    XMLHttpRequest: undefined,
    WebSocket: undefined,
    Image: UnloadedImage,
    CSS: { supports: () => true },
    TextEncoder,
    TextDecoder,
  });
  Object.assign(window.URL, { createObjectURL: () => '' });
  addLayout(window);
  return { window, context: dom.getInternalVMContext(), canvases: addCanvas(window) };
}
