/**
 * Reports the files that change under a folder, from the operating system's events and without scanning.
 *
 * macOS and Windows watch a whole tree at once. Linux needs a watch for each folder, so there
 * the nearest folders get one, up to a fixed number.
 *
 * @parcel/watcher does not fit: it holds events back for 50 to 500 ms, so they miss the cell's reply.
 */
import fs from 'node:fs';
import path from 'node:path';
import { isInside } from '../../util/files.js';
import { sessionFolders } from '../../store/layout.js';

const MAX_FOLDERS = 200;
export const MAX_ENTRIES = 2000;
/** Folders can appear faster than they can be looked into. Past this many entries in a second, only their tops are watched. */
const MAX_ENTRIES_A_SECOND = 2 * MAX_ENTRIES;
/** Node reads events until none is left, so handling them must be quicker than a cell can make files. */
const CHECKS_A_TURN = 100;
const MAX_UNCHECKED = 50_000;
const IGNORED = /^(\.[^.].*|__pycache__|node_modules|site-packages)$/;

export function isIgnored(relative: string): boolean {
  return relative
    .split(/[/\\]/)
    .slice(0, -1)
    .some((name) => IGNORED.test(name));
}

/** What is under a folder, nearest first, up to a fixed number of entries. */
export function* walk(root: string): Generator<{ file: string; isFolder: boolean }> {
  const folders = [root];
  let entries = 0;
  for (const folder of folders) {
    let listing: fs.Dir | undefined;
    try {
      listing = fs.opendirSync(folder);
      for (let entry = listing.readSync(); entry; entry = listing.readSync()) {
        if (++entries > MAX_ENTRIES) return;
        const [file, isFolder] = [path.join(folder, entry.name), entry.isDirectory()];
        if (isFolder && IGNORED.test(entry.name)) continue;
        if (isFolder) folders.push(file);
        yield { file, isFolder };
      }
    } catch {
      // It is gone, or cannot be read.
    } finally {
      listing?.closeSync();
    }
  }
}

export class FolderWatcher {
  readonly listeners = new Set<(file: string) => void>();
  private readonly watches = new Map<string, fs.FSWatcher>();
  private readonly recursive = process.platform !== 'linux';
  /** Whether the root is a session's own folder in the home. */
  private readonly isSessionFolder: boolean;
  private walked = { entries: 0, since: 0 };
  private checks = 0;
  /** New entries that may be folders, and wait for a later turn. */
  private readonly unchecked: string[] = [];

  constructor(
    readonly root: string,
    /** kernelmux's home, whose files are not reported even if it is inside the root. */
    private readonly home: string,
  ) {
    this.isSessionFolder = isInside(sessionFolders(home), root);
    this.watchTree(root);
  }

  close(): void {
    for (const watch of this.watches.values()) watch.close();
    this.watches.clear();
    this.unchecked.length = 0;
  }

  private isInHome(file: string): boolean {
    return !this.isSessionFolder && (file + path.sep).startsWith(this.home + path.sep);
  }

  private watchTree(folder: string): void {
    this.watch(folder);
    if (this.recursive) return;
    const now = performance.now();
    if (now - this.walked.since > 1000) this.walked = { entries: 0, since: now };
    if (this.walked.entries >= MAX_ENTRIES_A_SECOND) return;
    for (const { file, isFolder } of walk(folder)) {
      this.walked.entries += 1;
      if (this.watches.size >= MAX_FOLDERS) return;
      if (isFolder && !this.isInHome(file)) this.watch(file);
    }
  }

  private watch(folder: string): void {
    this.unwatch(folder);
    try {
      const watch = fs.watch(folder, { recursive: this.recursive, persistent: false }, (event, name) => {
        if (name !== null) this.changed(path.join(folder, name), event === 'rename');
      });
      this.watches.set(
        folder,
        watch.on('error', () => this.unwatch(folder)),
      );
    } catch {
      // Out of watches, or a file system without them. Paths in a cell's code are still checked.
    }
  }

  private unwatch(folder: string): void {
    this.watches.get(folder)?.close();
    this.watches.delete(folder);
  }

  private changed(file: string, appeared: boolean): void {
    // On Linux, an ignored folder has no watch to report from.
    if (this.isInHome(file) || (this.recursive && isIgnored(path.relative(this.root, file)))) return;
    if (appeared && !this.recursive) this.watchIfFolder(file);
    for (const listener of this.listeners) listener(file);
  }

  private watchIfFolder(file: string): void {
    if (this.checks >= CHECKS_A_TURN) {
      if (this.unchecked.length < MAX_UNCHECKED) this.unchecked.push(file);
      return;
    }
    if (this.checks++ === 0)
      setImmediate(() => {
        this.checks = 0;
        for (const each of this.unchecked.splice(0, CHECKS_A_TURN)) this.watchIfFolder(each);
      });
    this.unwatch(file);
    const wanted = this.watches.size < MAX_FOLDERS && !IGNORED.test(path.basename(file));
    if (wanted && isRealFolder(file)) this.watchTree(file);
  }
}

function isRealFolder(file: string): boolean {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false })?.isDirectory() ?? false;
  } catch {
    return false;
  }
}
