/** Remembers in the home which images could not be drawn, so that no supervisor tries them again. */
import fs from 'node:fs';
import path from 'node:path';
import type { JobFailure } from '../render/failure.js';
import { discard, makePrivateFolder, namesIn, readJson, statOf } from '../util/files.js';
import { isRecord, recordOf } from '../util/values.js';

const FORMAT = 1;
const MAX_KEPT = 500;

export class FailedPictures {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = path.join(home, 'failed-pictures');
  }

  get(key: string): JobFailure | undefined {
    const { format, failure } = recordOf(readJson(this.fileOf(key)));
    return format === FORMAT && isRecord(failure) ? (failure as JobFailure) : undefined;
  }

  add(key: string, failure: JobFailure): void {
    try {
      makePrivateFolder(this.folder);
      fs.writeFileSync(this.fileOf(key), `${JSON.stringify({ format: FORMAT, failure })}\n`, { mode: 0o600 });
    } catch {
      return; // With a full disk, only this process remembers it.
    }
    const files = namesIn(this.folder).map((name) => path.join(this.folder, name));
    if (files.length <= 2 * MAX_KEPT) return;
    const dated = files.map((file) => ({ file, at: statOf(file)?.mtimeMs ?? 0 })).sort((a, b) => b.at - a.at);
    for (const { file } of dated.slice(MAX_KEPT)) discard(file);
  }

  private fileOf(key: string): string {
    return path.join(this.folder, `${key}.json`);
  }
}
