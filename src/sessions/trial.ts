/** Replays a journal in a process of its own, to find what a supervisor would not survive. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import v8 from 'node:v8';
import { SELF } from '../config/installation.js';
import { readHeader } from '../store/header.js';
import { sessionPaths } from '../store/layout.js';
import { Replay, Watchdog } from './replay.js';
import type { History } from './store.js';

const MAX_HEAP_MB = 1024;
const SLICE_MS = 100;
const DEADLINE_MS = 120_000;
/** With more than this, the journal as a whole is at fault. */
const MAX_SKIPPED = 8;

/** The trial's own process. It prints each record's place before it reads it, and changes no record. */
export function runTrial(
  [home = '', id = '', upTo, ...skipped]: string[],
  notebookParts: (history: History) => Iterable<string>,
): void {
  const reading = readHeader(sessionPaths(home, id));
  if (reading.kind !== 'found') process.exit(1);
  // Once the supervisor is gone, the write fails and so ends this process.
  const replay = new Replay(home, reading.header, skipped.map(Number), (at) => fs.writeSync(1, `${at}\n`));
  const watchdog = new Watchdog();
  while (!replay.isDone) watchdog.run(() => replay.advance());
  const parts = upTo === 'notebook' ? notebookParts(replay.store)[Symbol.iterator]() : undefined;
  const state = { isDone: !parts };
  const render = (): void => {
    for (const until = performance.now() + SLICE_MS; !state.isDone && performance.now() < until;)
      state.isDone = parts?.next().done ?? false;
    fs.writeSync(1, '\n');
  };
  while (!state.isDone) watchdog.run(render);
  process.exit(0);
}

/** Undefined if the replay reached the end. Otherwise `place` is the record that it ended on, if it began. */
async function trial(
  home: string,
  id: string,
  upTo: 'replay' | 'notebook',
  skipped: number[],
): Promise<{ place?: number } | undefined> {
  const heapMb = Math.min(MAX_HEAP_MB, Math.floor(v8.getHeapStatistics().heap_size_limit / 2 ** 20));
  const args = [
    `--max-old-space-size=${heapMb}`,
    SELF.main,
    'replay-journal',
    home,
    id,
    upTo,
    ...skipped.map(String),
  ];
  const child = spawn(SELF.node, args, {
    stdio: ['ignore', 'pipe', 'ignore'],
    timeout: DEADLINE_MS,
    killSignal: 'SIGKILL',
    windowsHide: true,
  });
  let tail = '';
  child.stdout.on('data', (chunk: Buffer) => (tail = (tail + chunk.toString()).slice(-40)));
  await once(child, 'close');
  const last = /(\d+)\n$/.exec(tail)?.[1];
  return child.exitCode === 0 ? undefined : { place: last === undefined ? undefined : Number(last) };
}

/**
 * The records without which the journal can be replayed, `known` included. Undefined if it cannot be.
 * A record is blamed only when two trials in a row end on it, since a trial can be killed by chance too.
 */
export async function fatalRecords(home: string, id: string, known: number[]): Promise<number[] | undefined> {
  const skipped = [...known];
  let suspect: number | undefined;
  for (let misses = 0; misses < 3 && skipped.length <= known.length + MAX_SKIPPED;) {
    const failure = await trial(home, id, 'replay', skipped);
    if (!failure) return skipped;
    const { place } = failure;
    if (place !== undefined && place === suspect && !skipped.includes(place)) {
      skipped.push(place);
      [suspect, misses] = [undefined, 0];
    } else {
      [suspect, misses] = [place, misses + 1];
    }
  }
  return undefined;
}

/** False if two trials in a row end before they have made all of the notebook. */
export async function isNotebookSafe(home: string, id: string, skipped: number[]): Promise<boolean> {
  const passes = async (): Promise<boolean> => (await trial(home, id, 'notebook', skipped)) === undefined;
  return (await passes()) || passes();
}
