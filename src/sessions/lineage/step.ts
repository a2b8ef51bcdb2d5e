/** A cell as lineage sees it, and what its record alone tells. */
import type { Effects, Write } from '../../kernel/effects.js';
import type { EndStatus, WrittenFile } from '../events.js';

export interface Step {
  /** Negative for a cell that a fork inherited. */
  cell: number;
  /** Where an inherited cell ran. */
  from?: { session: string; cell: number };
  code: string;
  inputs?: Record<string, unknown>;
  status: EndStatus;
  prompted?: true;
  hasOutput?: true;
  /** For a cell of a rerun: the cell that it repeats, and the rerun's first cell. */
  rerun?: { of: number; first: number; isLast: boolean };
  /** Absent if there is no record. */
  effects?: Effects;
}

/** Enough to name a cell. */
export type CellName = Pick<Step, 'cell' | 'from'>;

export type SideEffect = 'file' | 'process' | 'connection' | 'unknown';

export const FILE = 'file:';
export const RANDOM = 'random:';
export const SETTINGS = 'settings:';
export const TABLE = 'table:';
/** Stands for whatever the cells with no record made. */
export const UNRECORDED = '*';

export function isVariable(name: string): boolean {
  return !name.includes(':') && name !== UNRECORDED && !isResult(name);
}

/** A variable, or a table that SQL made: what can be stale, and what a rerun brings up to date. */
export function isValue(name: string): boolean {
  return isVariable(name) || name.startsWith(TABLE);
}

/** IPython's `_` and `_7`. */
export function isResult(name: string): boolean {
  return /^_\d*$/.test(name);
}

export function isFact({ how }: Write): boolean {
  return how !== 'possible' && how !== 'assumed';
}

function pathsAmong(names: string[]): string[] {
  return names.filter((name) => name.startsWith(FILE)).map((name) => name.slice(FILE.length));
}

export function filesRead({ effects }: Step): string[] {
  return pathsAmong(effects?.reads ?? []);
}

export function filesWritten({ effects }: Step): string[] {
  return pathsAmong((effects?.writes ?? []).map(({ name }) => name));
}

export function tablesMade({ effects }: Step): string[] {
  return (effects?.writes ?? []).flatMap(({ name, how }) =>
    how === 'bound' && name.startsWith(TABLE) ? [name.slice(TABLE.length)] : [],
  );
}

export function sideEffectsOf(step: Step): SideEffect[] {
  const { effects } = step;
  if (!effects) return ['unknown'];
  const found = [
    filesWritten(step).length > 0 && 'file',
    effects.process === true && 'process',
    effects.connection === true && 'connection',
  ] as const;
  return found.filter((each) => each !== false);
}

/** Adds the files that only the folder's watcher saw written, as by native code or a child process. */
export function withWrittenFiles(effects: Effects, files: WrittenFile[]): Effects {
  const { reads, writes = [], packages, process, found = {} } = effects;
  // A cell that uses nothing writes no file that its kernel does not see, so this is another program's.
  if (!reads && !packages && !process) return effects;
  const unseen = files
    .filter(({ path }) => !(path in found))
    .map(({ path }): Write => ({ name: FILE + path, how: 'assumed' }))
    .filter(({ name }) => !writes.some((each) => each.name === name));
  return unseen.length > 0 ? { ...effects, writes: [...writes, ...unseen] } : effects;
}
