/**
 * Each connection's place in a session's output, and what it has been told: a pure reducer.
 *
 * A connection has a place in the cells that it sent or has followed. For any other cell, it counts
 * as having read nothing until it is told of that cell, and after that whatever any model has read.
 * So an event costs the same however many connections have come and gone.
 */
import { List, Map, Set } from 'immutable';
import { isEcho } from '../outputs/view.js';
import { ANY_MODEL } from '../store/records.js';
import { PERSON, type Action, type Notice, type SessionEvent } from './events.js';

export type Activity = { by: string; action: Action } | { notice: Notice };

export interface Place {
  /** There is output that no reply to it has carried. */
  readonly unread: boolean;
  /** A reply to it has said how the cell ended. */
  readonly reported: boolean;
}

export interface Reader {
  /** How much of the activity came before its first call, and how much it has been told of. */
  readonly joined: number;
  readonly told: number;
  /** It made the session, reset it or sent it a cell. */
  readonly introduced: boolean;
  /** The cells in which its place is unread or unreported. */
  readonly open: Set<number>;
}

export interface Readers {
  readonly activity: List<Activity>;
  readonly byId: Map<string, Reader>;
  /** By cell, and then by reader. */
  readonly places: Map<number, Readonly<Record<string, Place | undefined>>>;
}

const AT_START: Place = { unread: false, reported: false };

export function initialReaders(): Readers {
  const any: Reader = { joined: Infinity, told: 0, introduced: true, open: Set() };
  return { activity: List(), byId: Map([[ANY_MODEL, any]]), places: Map() };
}

export function reduceReaders(readers: Readers, event: SessionEvent): Readers {
  switch (event.t) {
    case 'join': {
      const told = readers.byId.get(ANY_MODEL)?.told ?? 0;
      const reader = { joined: readers.activity.size, told, introduced: event.creator === true };
      return { ...readers, byId: readers.byId.set(event.by, { ...reader, open: Set() }) };
    }
    case 'cell': {
      const { cell, by } = event;
      const placed = moved(readers, cell, [ANY_MODEL, by], () => AT_START);
      return by === undefined ? placed : withActivity(placed, { by, action: { kind: 'ran', cell } });
    }
    case 'out':
      if (isEcho(event.event)) return readers;
      return moved(readers, event.cell, idsIn(readers, event.cell), (place) =>
        place.unread ? place : { ...place, unread: true },
      );
    case 'view': {
      const { unread, others = {} } = event.snapshot;
      return moved(readers, event.cell, idsIn(readers, event.cell), (place, id) => ({
        ...place,
        unread: (id === ANY_MODEL || others[id] === 'same' ? unread : others[id]) !== 'none',
      }));
    }
    case 'read':
      return moved(readers, event.cell, [ANY_MODEL, event.by], ({ reported }) => ({
        unread: false,
        reported: reported || event.ended === true,
      }));
    case 'unread':
      return moved(readers, event.cell, [ANY_MODEL, event.by], () => ({ unread: true, reported: false }));
    case 'follow': {
      const place = event.fromStart ? AT_START : readers.places.get(event.cell)?.[ANY_MODEL];
      return moved(readers, event.cell, [event.by], () => place ?? AT_START);
    }
    case 'notify':
      return withActivity(readers, { notice: event.notice });
    case 'act':
      return withActivity(readers, { by: event.by, action: event.action });
    case 'told':
      return told(readers, event.by ?? ANY_MODEL);
    case 'untold':
      return rewound(readers, [event.by, ANY_MODEL], event.told);
    default:
      return readers;
  }
}

export function withActivity(readers: Readers, entry: Activity): Readers {
  const { size } = readers.activity;
  let { byId } = readers;
  // A model needs no telling of its own actions, and a connection that joins later needs none either.
  for (const id of 'by' in entry && entry.by !== PERSON ? [entry.by, ANY_MODEL] : []) {
    const reader = byId.get(id);
    if (!reader || !('action' in entry)) continue;
    const introduced = reader.introduced || entry.action.kind === 'ran' || entry.action.kind === 'reset';
    byId = byId.set(id, { ...reader, introduced, told: reader.told === size ? size + 1 : reader.told });
  }
  return { ...readers, byId, activity: readers.activity.push(entry) };
}

/** In order: every notice, what people did, and what other connections did since this one joined. */
export function untold({ activity, byId }: Readers, id: string): Activity[] {
  const { told, joined } = byId.get(id) ?? { told: activity.size, joined: 0 };
  if (told === activity.size) return [];
  return activity
    .slice(told)
    .toArray()
    .filter(
      (entry, index) =>
        'notice' in entry || entry.by === PERSON || (entry.by !== id && told + index >= joined),
    );
}

/** The cells that others sent, and that it has not been told of. */
export function untoldCells(readers: Readers, id: string): number[] {
  return untold(readers, id).flatMap((entry) =>
    'action' in entry && entry.action.kind === 'ran' ? entry.action.cell : [],
  );
}

export function ownPlace({ places }: Readers, id: string, cell: number): Place | undefined {
  return places.get(cell)?.[id];
}

/** The cells that have something for a reader, in order, with its place in each. */
export function openCells(readers: Readers, id: string): [cell: number, Place][] {
  const unseen = Set(untoldCells(readers, id));
  const candidates = unseen.union(...[id, ANY_MODEL].map((each) => readers.byId.get(each)?.open ?? []));
  return [...candidates]
    .sort((a, b) => a - b)
    .map((cell): [number, Place] => [
      cell,
      ownPlace(readers, id, cell) ??
        (unseen.has(cell) ? undefined : ownPlace(readers, ANY_MODEL, cell)) ??
        AT_START,
    ])
    .filter(([, place]) => isOpen(place));
}

function isOpen({ unread, reported }: Place): boolean {
  return unread || !reported;
}

function idsIn({ places }: Readers, cell: number): string[] {
  return Object.keys(places.get(cell) ?? {});
}

/** It keeps a place in those of the others' cells that are still open, and is done with the rest. */
function told(readers: Readers, id: string): Readers {
  const open = readers.byId.get(ANY_MODEL)?.open;
  const pinned = untoldCells(readers, id)
    .filter((cell) => open?.has(cell))
    .reduce((next, cell) => moved(next, cell, [id], (place) => place), readers);
  let { byId } = pinned;
  for (const each of [id, ANY_MODEL]) {
    const reader = byId.get(each);
    if (reader) byId = byId.set(each, { ...reader, told: readers.activity.size });
  }
  return { ...pinned, byId };
}

function rewound(readers: Readers, ids: string[], told: number): Readers {
  const byId = readers.byId.map((reader, id) =>
    ids.includes(id) && reader.told > told ? { ...reader, told } : reader,
  );
  return { ...readers, byId };
}

/** The connections that are likeliest to come back: those that sent cells, and then those that called last. */
export function recentReaders({ byId }: Readers, count: number): string[] {
  return [...byId.delete(ANY_MODEL)]
    .sort(([, a], [, b]) => Number(b.introduced) - Number(a.introduced) || b.told - a.told)
    .slice(0, count)
    .map(([id]) => id);
}

/** Ids of callers that have not joined, such as a person's, are passed over. */
function moved(
  readers: Readers,
  cell: number,
  ids: (string | undefined)[],
  move: (place: Place, id: string) => Place,
): Readers {
  let { byId, places } = readers;
  for (const id of ids) {
    const reader = id === undefined ? undefined : byId.get(id);
    if (id === undefined || !reader) continue;
    const before = places.get(cell)?.[id];
    const place = move(before ?? AT_START, id);
    if (place === before) continue;
    places = places.set(cell, { ...places.get(cell), [id]: place });
    const open = isOpen(place) ? reader.open.add(cell) : reader.open.delete(cell);
    if (open !== reader.open) byId = byId.set(id, { ...reader, open });
  }
  return places === readers.places ? readers : { ...readers, byId, places };
}
