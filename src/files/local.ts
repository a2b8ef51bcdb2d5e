/** A folder on this machine. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
import { holdFile, holdFolder, type Held } from '../sandbox/paths.js';
import { fail, problems } from '../replies/errors/index.js';
import { codeOf, discard, isInside, namesIn } from '../util/files.js';
import type { FileInfo, Folder, OpenFile } from './folder.js';

/** Where the sandbox also shows it. */
const ALIAS = /^\/mnt\/data(\/|$)/;
const NOT_A_FOLDER = ['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG'];
const MAX_NAME_BYTES = 255;

function infoOf(name: string, stats: fs.Stats): FileInfo {
  const type = stats.isDirectory() ? 'folder' : stats.isSymbolicLink() ? 'link' : 'file';
  return { name, type, bytes: type === 'file' ? stats.size : 0, modified: stats.mtime.toISOString() };
}

export class LocalFolder implements Folder {
  constructor(
    private readonly root: string,
    /** The folder that confined code can write, where that is above this one. */
    private readonly anchor = root,
  ) {}

  nameOf(given: string): string {
    const file = path.resolve(
      this.root,
      isInside(this.root, path.resolve(this.root, given)) ? given : given.replace(ALIAS, ''),
    );
    if (!isInside(this.root, file)) fail(problems.outsideFolder(given, "the session's folder"));
    const parts = path.relative(this.root, file).split(path.sep);
    const unfit = process.platform === 'win32' ? /[\0:*?"<>|]/ : /\0/;
    if (
      !given.isWellFormed() ||
      parts.some((part) => unfit.test(part) || Buffer.byteLength(part) > MAX_NAME_BYTES) ||
      file.length > 1000
    )
      fail(
        problems.badArgument(
          'The name',
          'is too long, or has a character that a file cannot have',
          'e.g. "data/sales.csv".',
        ),
      );
    return parts.join('/');
  }

  list(name: string): Promise<FileInfo[] | undefined> {
    let held: Held;
    try {
      held = this.hold(name, false);
    } catch (error) {
      if (NOT_A_FOLDER.includes(codeOf(error))) return Promise.resolve(undefined);
      throw error;
    }
    const entries = namesIn(held.path).flatMap((each) => {
      const stats = fs.lstatSync(path.join(held.path, each), { throwIfNoEntry: false });
      return stats ? infoOf(path.posix.join(name, each), stats) : [];
    });
    held.close();
    return Promise.resolve(entries);
  }

  open(name: string): Promise<OpenFile | undefined> {
    const held = holdFile(this.root, path.join(this.root, name), this.anchor);
    if (!held) return Promise.resolve(undefined);
    const { descriptor: fd, stats } = held;
    // It may grow meanwhile, and its size has been told.
    const read = (start = 0, end = stats.size): Readable => {
      if (start < Math.min(end, stats.size))
        return fs.createReadStream('', { fd, start, end: Math.min(end, stats.size) - 1 });
      held.close();
      return Readable.from([]);
    };
    return Promise.resolve({ ...infoOf(name, stats), read, close: () => held.close() });
  }

  async put(name: string, draft: string): Promise<boolean> {
    let held: Held | undefined;
    let beside: string | undefined;
    try {
      held = this.hold(path.dirname(name), true);
      const target = path.join(held.path, path.basename(name));
      const there = fs.lstatSync(target, { throwIfNoEntry: false });
      if (name === '' || there?.isDirectory()) fail(problems.fileInTheWay(name));
      try {
        fs.renameSync(draft, target);
      } catch (error) {
        if (codeOf(error) !== 'EXDEV') throw error;
        beside = path.join(held.path, `.kernelmux-${randomBytes(6).toString('hex')}.tmp`);
        await fs.promises.copyFile(draft, beside, fs.constants.COPYFILE_EXCL);
        fs.renameSync(beside, target);
      }
      return there !== undefined;
    } catch (error) {
      if (NOT_A_FOLDER.includes(codeOf(error))) fail(problems.fileInTheWay(name));
      throw error;
    } finally {
      if (beside !== undefined) discard(beside);
      held?.close();
    }
  }

  remove(name: string): Promise<void> {
    const held = this.hold(path.dirname(name), false);
    return fs.promises.unlink(path.join(held.path, path.basename(name))).finally(() => held.close());
  }

  private hold(name: string, create: boolean): Held {
    return holdFolder(this.root, path.join(this.root, name), create, this.anchor);
  }
}
