/** Streams cells' output to a waiting call, a few times a second. */
import type { Caller } from '../config/caller.js';
import { fit } from '../outputs/fit.js';
import type { OutputEvent } from '../outputs/types.js';
import { OutputView } from '../outputs/view.js';
import type { Cell, CellNews } from './cell.js';

/** For a terminal: every event as it came, where a model gets a short message. */
export interface Live {
  cell: number;
  folder: string;
  events: OutputEvent[];
}

/** Resolves when the client has taken it. */
export type OnProgress = (message: string, live?: Live) => Promise<void>;

const INTERVAL_MS = { model: 200, person: 20 };
const MESSAGE_CHARS = 2000;
/** Output for a terminal that is this far behind is left out. */
const MOST_BACKLOG_CHARS = 8_000_000;

interface Feed {
  add(event: OutputEvent): void;
  flush(): void;
}

function modelFeed(send: OnProgress): Feed {
  let view = new OutputView(MESSAGE_CHARS);
  return {
    add: (event) => view.apply(event),
    flush: () => {
      const message = fit(view.entries(), MESSAGE_CHARS, '')
        .pieces.map((piece) => piece.text)
        .join('');
      view = new OutputView(MESSAGE_CHARS);
      if (message) void send(message);
    },
  };
}

function personFeed(send: OnProgress, cell: number, folder: string): Feed {
  let events: OutputEvent[] = [];
  let [backlog, batch, behind] = [0, 0, false];
  void send('', { cell, folder, events: [] }); // Ctrl-C needs the cell's number before any output.
  return {
    add: (event) => {
      const wasBehind = behind;
      behind = backlog > MOST_BACKLOG_CHARS;
      if (behind && !wasBehind)
        events.push({
          kind: 'stream',
          name: 'stderr',
          text: `\n[output is left out here; ${folder} has it]\n`,
        });
      if (behind) return;
      const size = event.kind === 'stream' ? event.text.length : 1000;
      events.push(event);
      batch += size;
      backlog += size;
    },
    flush: () => {
      const size = batch;
      if (events.length > 0) void send('', { cell, folder, events }).then(() => (backlog -= size));
      [events, batch] = [[], 0];
    },
  };
}

/** Returns the function that stops it. */
export function streamProgress(
  cells: Cell[],
  folder: string,
  { caller, live }: { caller: Caller; live?: boolean },
  send: OnProgress,
): () => void {
  const kind = live ? 'person' : caller.kind;
  const feed = kind === 'model' ? modelFeed(send) : personFeed(send, cells[0]?.number ?? 0, folder);
  let timer: NodeJS.Timeout | undefined;
  const watcher = (news: CellNews): void => {
    if (news.type === 'state') return;
    feed.add(
      news.type === 'output' ? news.event : { kind: 'stream', name: 'stderr', text: `${news.step}\n` },
    );
    timer ??= setTimeout(() => {
      timer = undefined;
      feed.flush();
    }, INTERVAL_MS[kind]);
  };
  const stops = cells.map((cell) => cell.watch(watcher));
  return () => {
    clearTimeout(timer);
    for (const stop of stops) stop();
    if (kind === 'person') feed.flush(); // A model gets all of it again in the reply.
  };
}

/** Passes on an installer's lines, but not all of a burst. */
export function throttled(send: OnProgress | undefined): (step: string) => void {
  let sentAt = 0;
  return (step) => {
    if (Date.now() - sentAt < INTERVAL_MS.model) return;
    sentAt = Date.now();
    void send?.(step);
  };
}
