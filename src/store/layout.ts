/** Where things are in the home directory. */
import path from 'node:path';

export function sessionsFolder(home: string): string {
  return path.join(home, 'sessions');
}

export interface SessionPaths {
  folder: string;
  journal: string;
  /** Present once the session is shut down. */
  ended: string;
  cell(number: number): string;
}

export function sessionPaths(home: string, id: string): SessionPaths {
  const folder = path.join(sessionsFolder(home), id);
  return {
    folder,
    journal: path.join(folder, 'journal.jsonl'),
    ended: path.join(folder, 'ended'),
    cell: (number) => path.join(folder, String(number)),
  };
}
