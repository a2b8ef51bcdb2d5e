/**
 * Reads the lines of a format 1 journal as today's events. The file is never rewritten, and new events
 * are appended to it, so each line is known by its shape.
 */
import type { Problem } from '../replies/errors/index.js';
import type { JournalRecord } from '../store/journal.js';
import type { SessionEvent } from './events.js';

type Event<Type> = Extract<SessionEvent, { t: Type }>;

type Stored =
  | Exclude<SessionEvent, { t: 'end' | 'stop' }>
  | { t: 'notice'; text: string; damaged?: number }
  | (Event<'end'> & { error?: Problem })
  | (Omit<Event<'stop'>, 'forNextCell'> & { forNextCell?: Event<'stop'>['forNextCell'] | string });

export function eventOf(record: JournalRecord): SessionEvent {
  const stored = record as Stored;
  switch (stored.t) {
    case 'notice': {
      const { text, damaged } = stored;
      return {
        t: 'notify',
        notice: damaged === undefined ? { kind: 'text', text } : { kind: 'journalDamaged', records: damaged },
      };
    }
    case 'end': {
      const { error, ...event } = stored;
      return error ? { ...event, cause: { kind: 'error', problem: error } } : event;
    }
    case 'stop': {
      const { forNextCell: notice } = stored;
      return { ...stored, forNextCell: typeof notice === 'string' ? { kind: 'text', text: notice } : notice };
    }
    default:
      return stored;
  }
}
