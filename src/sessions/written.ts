/** The files that a cell wrote in its session's folder. */
import path from 'node:path';
import { isInside, realPath, statOf } from '../util/files.js';
import type { Outcome } from '../store/records.js';
import { FolderWatcher, isIgnored, walk } from './watcher.js';

const MOST_NOTED = 1000;
export const MOST_FILES = 20;
const MOST_LITERALS = 50;
const MOST_NEW_FOLDERS = 5;
const PATH_LITERAL = /["']([^"'\n{}*]{1,200}\.\w{1,10})["']/g;
/** File times come from a coarser clock than ours. */
const CLOCK_SLACK_MS = 10;

interface Shared {
  watcher: FolderWatcher;
  users: number;
  running: Set<CellWrites>;
}

const byFolder = new Map<string, Shared>();

/** A session's hold on the watcher of its folder, for as long as it has a kernel. */
export class WrittenFiles {
  private readonly shared: Shared;

  constructor(folder: string, home: string) {
    this.shared = byFolder.get(folder) ?? {
      watcher: new FolderWatcher(folder, realPath(home)),
      users: 0,
      running: new Set(),
    };
    this.shared.users += 1;
    byFolder.set(folder, this.shared);
  }

  /** `adoptedSince` is the start of a cell that was running before this process watched. */
  during(code: string, adoptedSince?: number): CellWrites {
    return new CellWrites(this.shared, code, adoptedSince);
  }

  close(): void {
    if (--this.shared.users > 0) return;
    this.shared.watcher.close();
    byFolder.delete(this.shared.watcher.root);
  }
}

export class CellWrites {
  private readonly noted = new Set<string>();
  private readonly since: number;
  /** When each file that the code names had last changed, before the cell. */
  private readonly named = new Map<string, number>();
  /** The code of other sessions' cells that ran in this folder meanwhile. */
  private readonly rivals: string[] = [];
  private readonly note = (file: string): void => {
    if (this.noted.size < MOST_NOTED) this.noted.add(file);
  };

  constructor(
    private readonly shared: Shared,
    private readonly code: string,
    adoptedSince: number | undefined,
  ) {
    const { root, listeners } = shared.watcher;
    this.since = (adoptedSince ?? Date.now()) - CLOCK_SLACK_MS;
    for (const [, literal = ''] of code.matchAll(PATH_LITERAL)) {
      if (this.named.size >= MOST_LITERALS) break;
      const file = path.resolve(root, literal);
      if (file.startsWith(root + path.sep)) this.named.set(file, adoptedSince ?? statOf(file)?.ctimeMs ?? 0);
    }
    for (const other of shared.running) {
      this.rivals.push(other.code);
      if (other.rivals.length < MOST_LITERALS) other.rivals.push(code);
    }
    shared.running.add(this);
    listeners.add(this.note);
  }

  finish(): Pick<Outcome, 'files' | 'moreFiles'> {
    const { watcher, running } = this.shared;
    running.delete(this);
    watcher.listeners.delete(this.note);

    const candidates = new Set(this.noted);
    for (const [file, before] of this.named) if ((statOf(file)?.ctimeMs ?? 0) > before) candidates.add(file);
    // A new folder may have been filled before its watch began.
    const folders = [...this.noted].filter((file) => statOf(file)?.isDirectory());
    // macOS gives its notices late, so there a folder that has changed is looked into.
    if (process.platform === 'darwin' && (statOf(watcher.root)?.mtimeMs ?? 0) >= this.since)
      folders.unshift(watcher.root);
    for (const folder of folders.slice(0, MOST_NEW_FOLDERS))
      for (const { file } of walk(folder)) candidates.add(file);

    const files = [...candidates].sort().flatMap((file) => {
      const stats =
        isIgnored(path.relative(watcher.root, file)) ||
        this.isRivals(file) ||
        !isInside(watcher.root, realPath(file))
          ? undefined
          : statOf(file);
      return stats?.isFile() && stats.ctimeMs >= this.since ? [{ path: file, bytes: stats.size }] : [];
    });
    if (files.length === 0) return {};
    return {
      files: files.slice(0, MOST_FILES),
      moreFiles: files.length > MOST_FILES ? files.length - MOST_FILES : undefined,
    };
  }

  /** A notice does not say who wrote. A file that only another cell names is taken to be that cell's. */
  private isRivals(file: string): boolean {
    const name = path.basename(file);
    return this.rivals.some((code) => code.includes(name)) && !this.code.includes(name);
  }
}
