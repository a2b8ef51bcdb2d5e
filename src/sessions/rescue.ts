/**
 * Brings a session back to the disk when its files are deleted while it has a kernel. The journal
 * is held open for that long, so it can still be read, and the kernel still has the variables.
 */
import fs from 'node:fs';
import { messageOf } from '../replies/errors/index.js';
import { copyHeader } from '../store/header.js';
import { bytesOf, codeOf, discard, isGone, makePrivateFolder, statOf } from '../util/files.js';
import { log } from '../util/log.js';
import type { KernelManager } from './kernel-manager.js';
import type { SessionStore } from './store.js';

const HEADER_START = '{"t":"session"';
const COPY_BYTES = 1 << 20;

export class Rescue {
  private held: { descriptor: number; inode: number } | undefined;

  constructor(
    private readonly store: SessionStore,
    kernels: KernelManager,
    private readonly onRescued: () => void,
  ) {
    kernels.subscribe((update) => {
      if (update.type !== 'phase') return;
      if (update.phase.name === 'stopped') this.release();
      else if (!this.held) this.hold();
    });
  }

  /** False if the session's files are gone, and cannot be brought back. */
  keepFiles(): boolean {
    const { held, store } = this;
    const { journal } = store.paths;
    if (!held) return !isGone(journal);
    if (statOf(journal)?.ino === held.inode) return true;
    try {
      this.rewrite(held.descriptor);
    } catch (error) {
      // Its replies say that the history cannot be saved, and the next call tries again.
      log(`The journal of session ${store.header.id} cannot be written back: ${messageOf(error)}`);
    }
    return true;
  }

  private rewrite(deleted: number): void {
    const { store } = this;
    const { header, paths } = store;
    store.close();
    // A write since the deletion may have begun a new file, which then has the records that follow.
    const rest = bytesOf(paths.journal);
    const wasReplaced = rest.toString('utf8', 0, HEADER_START.length) === HEADER_START;
    if (!wasReplaced) {
      makePrivateFolder(paths.folder);
      writeJoined(paths.journal, deleted, rest);
    }
    this.release();
    this.hold();
    if (wasReplaced) return;
    copyHeader(paths, header);
    if (header.folder !== undefined) makePrivateFolder(header.cwd);
    // A remote kernel's checkpoints are on its own machine.
    const ids = header.env.remote ? [] : store.state.timeline.checkpoints.map(({ id }) => id);
    if (ids.length > 0) store.record({ t: 'dropped', ids });
    store.notify({ kind: 'filesDeleted', rescued: true });
    log(`The files of session ${header.id} were deleted, and its journal was written back`);
    this.onRescued();
  }

  private hold(): void {
    try {
      const descriptor = fs.openSync(this.store.paths.journal, 'r');
      this.held = { descriptor, inode: fs.fstatSync(descriptor).ino };
    } catch (error) {
      log(`The journal of session ${this.store.header.id} cannot be held open (${codeOf(error)})`);
    }
  }

  private release(): void {
    if (this.held) fs.closeSync(this.held.descriptor);
    this.held = undefined;
  }
}

function writeJoined(file: string, source: number, rest: Buffer): void {
  const draft = `${file}.tmp`;
  const buffer = Buffer.allocUnsafe(COPY_BYTES);
  try {
    fs.writeFileSync(draft, '', { mode: 0o600 });
    for (let at = 0, size; (size = fs.readSync(source, buffer, 0, COPY_BYTES, at)) > 0; at += size)
      fs.appendFileSync(draft, buffer.subarray(0, size));
    fs.appendFileSync(draft, rest);
    fs.renameSync(draft, file);
  } finally {
    discard(draft);
  }
}
