/** Streams a cell's output to a waiting call, a few times a second. The reply repeats all of it. */
import { fit } from '../outputs/fit.js';
import { OutputView } from '../outputs/view.js';
import type { Cell } from './cell.js';

export type OnProgress = (message: string) => void;

const INTERVAL_MS = 200;
const MESSAGE_CHARS = 2000;

/** Returns the function that stops it. */
export function streamProgress(cell: Cell, send: OnProgress): () => void {
  let view = new OutputView(MESSAGE_CHARS);
  let timer: NodeJS.Timeout | undefined;
  const flush = (): void => {
    const message = fit(view.entries(), MESSAGE_CHARS, '')
      .pieces.map((piece) => piece.text)
      .join('');
    view = new OutputView(MESSAGE_CHARS);
    timer = undefined;
    if (message) send(message);
  };
  const unwatch = cell.watch((news) => {
    if (news.type === 'state') return;
    view.apply(
      news.type === 'output' ? news.event : { kind: 'stream', name: 'stderr', text: `\r${news.step}` },
    );
    timer ??= setTimeout(flush, INTERVAL_MS);
  });
  return () => {
    clearTimeout(timer);
    unwatch();
  };
}
