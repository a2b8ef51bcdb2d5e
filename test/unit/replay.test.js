// A trial replays a journal that a supervisor is still writing.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { Replay } from '../../src/sessions/replay.ts';
import { writeOldSessions } from '../support/old-sessions.js';

/** Begins a replay when the journal has only what `before` keeps of its text, and ends it when it has all. */
function replayWhileWritten(before) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'kmx-'));
  onTestFinished(() => fs.rmSync(home, { recursive: true }));
  const [file] = writeOldSessions(home, home, 1);
  const text = fs.readFileSync(file, 'utf8');
  const first = before(text);
  fs.writeFileSync(file, first);
  const replay = new Replay(home, JSON.parse(text.split('\n')[0]));
  fs.appendFileSync(file, text.slice(first.length));
  while (!replay.isDone) replay.advance();
  const { store } = replay;
  const outputs = [...store.state.cells.keys()].map((cell) => store.outputOf(cell).entries());
  store.close();
  return { outputs, isUnchanged: fs.readFileSync(file, 'utf8') === text };
}

it.each([
  ['between two records', 0],
  ['inside a record', 10],
])('reads what the journal had when it began, %s, and changes nothing', (_, more) => {
  const cut = (text) => text.slice(0, text.indexOf('{"t":"out"') + more);
  const { outputs, isUnchanged } = replayWhileWritten(cut);
  expect(outputs.length).toBeGreaterThan(0);
  expect(outputs.flat()).toEqual([]);
  expect(isUnchanged).toBe(true);
});
