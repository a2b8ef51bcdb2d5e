/** A workspace's saved programs, and the runs that its idempotency keys belong to. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { makePrivateFolder, namesIn, readJson, replaceFile } from '../util/files.js';
import { recordOf, stringOf } from '../util/values.js';

const FORMAT = 1;

export interface SavedProgram {
  program: string;
  description: string;
  code: string;
  input_schema?: Record<string, unknown>;
  saved_at: string;
}

export function digestOf(...values: unknown[]): string {
  const sorted = (_: string, value: unknown): unknown =>
    value instanceof Object && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return createHash('sha256').update(JSON.stringify(values, sorted)).digest('hex');
}

export class Programs {
  private readonly folder: string;

  constructor(home: string, workspace: string) {
    this.folder = path.join(home, 'programs', digestOf(workspace).slice(0, 16));
  }

  /** The latest first. */
  all(): SavedProgram[] {
    const saved = namesIn(this.folder).flatMap((name) => this.get(path.parse(name).name) ?? []);
    return saved.sort((a, b) => b.saved_at.localeCompare(a.saved_at));
  }

  get(id: string): SavedProgram | undefined {
    const { format, ...found } = recordOf(
      /^prog-[\da-f]+$/.test(id) && readJson(path.join(this.folder, `${id}.json`)),
    );
    return format === FORMAT ? (found as unknown as SavedProgram) : undefined;
  }

  /** The same code and schema keep their id. */
  save(program: Omit<SavedProgram, 'program' | 'saved_at'>): string {
    const id = `prog-${digestOf(program.code, program.input_schema).slice(0, 10)}`;
    const saved = { format: FORMAT, program: id, ...program, saved_at: new Date().toISOString() };
    replaceFile(path.join(makePrivateFolder(this.folder), `${id}.json`), JSON.stringify(saved));
    return id;
  }

  runOf(key: string): string | undefined {
    return stringOf(recordOf(readJson(this.keyFile(key))).run) || undefined;
  }

  claim(key: string, run: string): void {
    fs.mkdirSync(path.dirname(this.keyFile(key)), { recursive: true, mode: 0o700 });
    replaceFile(this.keyFile(key), JSON.stringify({ format: FORMAT, run }));
  }

  private keyFile(key: string): string {
    return path.join(this.folder, 'keys', digestOf(key));
  }
}
