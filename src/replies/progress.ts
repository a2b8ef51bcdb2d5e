/** Streams cells' output to a waiting call, a few times a second. */
import { fit } from '../outputs/fit.js';
import type { OutputEvent } from '../outputs/types.js';
import { OutputView } from '../outputs/view.js';
import type { History } from '../sessions/store.js';
import { InOrder } from './in-order.js';

/** Some of one cell's events, as they came. */
export interface Live {
  session: string;
  cell: number;
  folder: string;
  events: OutputEvent[];
}

/** Each resolves when the client has taken what it was given. */
export interface Listeners {
  /** Gets a short text of the latest output, as a model's client shows it. */
  onProgress?: (message: string) => Promise<void>;
  /** Gets every event, as a terminal or a program needs them. */
  onLive?: (live: Live) => Promise<void>;
  /** Whether `onLive` also gets the steps of a kernel's start, as stderr. */
  liveSteps?: boolean;
}

const INTERVAL_MS = { message: 200, live: 20 };
const MESSAGE_CHARS = 2000;
/** Output for a client that is this far behind is left out. */
const MAX_BACKLOG_CHARS = 8_000_000;

interface Feed {
  intervalMs: number;
  takesSteps: boolean;
  add(cell: number, event: OutputEvent): void;
  flush(): void;
  close(): void;
}

function messageFeed(send: NonNullable<Listeners['onProgress']>): Feed {
  let view = new OutputView(MESSAGE_CHARS);
  return {
    intervalMs: INTERVAL_MS.message,
    takesSteps: true,
    add: (_, event) => view.apply(event),
    flush: () => {
      const message = fit(view.entries(), MESSAGE_CHARS, '')
        .pieces.map((piece) => piece.text)
        .join('');
      view = new OutputView(MESSAGE_CHARS);
      if (message) void send(message);
    },
    close: () => undefined, // The reply has all of it again.
  };
}

function liveFeed(
  send: NonNullable<Listeners['onLive']>,
  { header, paths }: History,
  first: number,
  takesSteps: boolean,
): Feed {
  const empty = (cell: number): Live => ({
    session: header.name,
    cell,
    folder: paths.cell(cell),
    events: [],
  });
  let live = empty(first);
  let [backlog, batch, behind] = [0, 0, false];
  void send(empty(first)); // Ctrl-C needs the cell's number before any output.
  const flush = (next = live.cell): void => {
    const size = batch;
    if (live.events.length > 0) void send(live).then(() => (backlog -= size));
    [live, batch] = [empty(next), 0];
  };
  return {
    intervalMs: INTERVAL_MS.live,
    takesSteps,
    add: (cell, event) => {
      if (cell !== live.cell) flush(cell);
      const wasBehind = behind;
      behind = backlog > MAX_BACKLOG_CHARS;
      if (behind && !wasBehind)
        live.events.push({
          kind: 'stream',
          name: 'stderr',
          text: `\n[output is left out here; ${live.folder} has it]\n`,
        });
      if (behind) return;
      const size = event.kind === 'stream' ? event.text.length : 1000;
      live.events.push(event);
      batch += size;
      backlog += size;
    },
    flush,
    close: flush,
  };
}

/** Follows the cells from `first` to `last`. Returns the function that stops it. */
export function streamProgress(
  history: History,
  first: number,
  last: number,
  { onProgress, onLive, liveSteps = false }: Listeners,
): () => void {
  const feeds = [
    onProgress && messageFeed(onProgress),
    onLive && liveFeed(onLive, history, first, liveSteps),
  ];
  const stops = feeds.flatMap((feed) => {
    if (!feed) return [];
    let timer: NodeJS.Timeout | undefined;
    const inOrder = new InOrder(history, (cell, event) => feed.add(cell, event));
    const unsubscribe = history.subscribe((update) => {
      if (update.type === 'event' || update.cell < first || update.cell > last) return;
      if (update.type === 'output') inOrder.add(update.cell, update.output);
      else if (feed.takesSteps)
        inOrder.add(update.cell, { kind: 'stream', name: 'stderr', text: `${update.step}\n` });
      timer ??= setTimeout(() => {
        timer = undefined;
        feed.flush();
      }, feed.intervalMs);
    });
    return () => {
      clearTimeout(timer);
      unsubscribe();
      inOrder.close();
      feed.close();
    };
  });
  return () => stops.forEach((stop) => stop());
}

/** Passes on an installer's lines, but not all of a burst. */
export function throttled(send: Listeners['onProgress']): (step: string) => void {
  let sentAt = 0;
  return (step) => {
    if (Date.now() - sentAt < INTERVAL_MS.message) return;
    sentAt = Date.now();
    void send?.(step);
  };
}
