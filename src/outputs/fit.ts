/** Cuts a view's entries down to a reply's budget. Results and images are the last to go. */
import { clip, endLine, headOf, omission, tailOf } from './text.js';
import type { Display, Entry } from './types.js';
import { isPinned, lengthOf } from './view.js';

export interface Piece {
  type: 'stdout' | 'stderr' | 'result' | 'display';
  text: string;
  display?: Display;
}

export interface Fitted {
  pieces: Piece[];
  omitted: number;
}

/** About what an output costs in a reply beyond its text. */
const PIECE_COST = 10;
const MAX_RESULTS = 8;

function pieceOf(entry: Entry): Piece {
  switch (entry.kind) {
    case 'stream':
      return { type: entry.name, text: entry.text };
    case 'display':
      return {
        type: entry.display.result ? 'result' : 'display',
        text: entry.display.text,
        display: entry.display,
      };
    case 'error':
      return { type: 'stderr', text: endLine(entry.traceback) };
    case 'gap':
      return { type: 'stdout', text: '' };
  }
}

function costOf(piece: Piece, where: string): number {
  return piece.text.length + PIECE_COST + (piece.display?.file ? where.length : 0);
}

export function sizeOf(entries: Entry[], where: string): number {
  return entries.reduce(
    (sum, entry) => sum + lengthOf(entry) + costOf({ ...pieceOf(entry), text: '' }, where),
    0,
  );
}

/** `where` is the path of the full output, for the notes that mark a cut. */
export function fit(entries: Entry[], budget: number, where: string): Fitted {
  const whole = entries.every((entry) => entry.kind !== 'gap');
  if (whole && sizeOf(entries, where) <= budget + PIECE_COST)
    return { pieces: joined(entries.map(pieceOf)), omitted: 0 };

  const pinned = pin(entries, budget, where);
  let omitted = pinned.omitted;
  const rest = entries.filter((entry) => !pinned.pieces.has(entry));
  let room = budget - pinned.cost;
  if (!whole || sizeOf(rest, where) > room) room -= omission(1e12, where).length + PIECE_COST;
  const heads = take(rest, Math.floor(room / 2), where, new Map(), headOf);
  const tails = take(rest.toReversed(), room - heads.cost, where, heads.texts, tailOf);

  const pieces: Piece[] = [];
  let cut = 0;
  let note: Piece | undefined;
  for (const entry of entries) {
    const piece = pinned.pieces.get(entry);
    if (piece) {
      pieces.push(piece);
      continue;
    }
    const [head, tail] = [heads.texts.get(entry) ?? '', tails.texts.get(entry) ?? ''];
    const missing = lengthOf(entry) - head.length - tail.length;
    if (missing === 0) {
      pieces.push(pieceOf(entry));
      continue;
    }
    if (head || !note) pieces.push({ ...pieceOf(entry), text: head });
    note ??= pieces.at(-1);
    if (tail) pieces.push({ ...pieceOf(entry), text: tail });
    cut += missing;
  }
  if (note) note.text = endLine(note.text) + omission(cut, where);
  omitted += cut;
  return { pieces: joined(pieces), omitted };
}

function pin(
  entries: Entry[],
  budget: number,
  where: string,
): { pieces: Map<Entry, Piece>; cost: number; omitted: number } {
  const pieces = new Map<Entry, Piece>();
  let [cost, omitted] = [0, 0];
  const isResult = (entry: Entry): boolean => entry.kind === 'display' && entry.display.result === true;
  const results = entries.filter(isResult).slice(-Math.min(MAX_RESULTS, Math.ceil(budget / 1000)));
  const others = entries.filter((entry) => !results.includes(entry));
  const share = Math.max(budget / 2, budget - sizeOf(others, where)) / results.length - PIECE_COST;
  for (const entry of results) {
    const piece = pieceOf(entry);
    const clipped = clip(piece.text, Math.floor(share), where, piece.display?.clipped?.omitted);
    pieces.set(entry, { ...piece, text: clipped.text });
    cost += costOf({ ...piece, text: clipped.text }, where);
    omitted += clipped.omitted;
  }
  const limit = cost + (budget - cost) / 2;
  for (const entry of others.filter(isPinned)) {
    const piece = pieceOf(entry);
    if (piece.display?.clipped || cost + costOf(piece, where) > limit) continue;
    pieces.set(entry, piece);
    cost += costOf(piece, where);
  }
  return { pieces, cost, omitted };
}

/** Takes text from one end until the room is used, leaving alone what the other end has taken. */
function take(
  entries: Entry[],
  room: number,
  where: string,
  taken: Map<Entry, string>,
  cut: (text: string, chars: number) => string,
): { texts: Map<Entry, string>; cost: number } {
  const texts = new Map<Entry, string>();
  let cost = 0;
  for (const entry of entries) {
    const piece = pieceOf(entry);
    const free = piece.text.slice(taken.get(entry)?.length ?? 0);
    const text = cut(free, room - cost - costOf({ ...piece, text: '' }, where));
    if (entry.kind === 'gap' || (text === '' && free !== '')) break;
    texts.set(entry, text);
    cost += costOf({ ...piece, text }, where);
    if (text !== piece.text) break;
  }
  return { texts, cost };
}

function joined(pieces: Piece[]): Piece[] {
  const all: Piece[] = [];
  for (const piece of pieces) {
    const last = all.at(-1);
    if (last?.type === piece.type && last.display === piece.display) last.text += piece.text;
    else all.push({ ...piece });
  }
  return all;
}
