/**
 * A session's checkpoints as files: which belong to which, and removing the rest. The kernel writes them (see
 * kernels/kernelmux_kernel/checkpoint/chunks.py) and may be confined, so a manifest is only searched for names.
 */
import fs from 'node:fs';
import path from 'node:path';
import { codeOf } from '../util/files.js';
import { filesUnder } from './usage.js';

/** A chunk, a manifest, or either while it is being written. */
const OWN_FILE = /^(?:[\da-f]{32}|[\da-f]+\.(?:json|draft))$/;
const QUOTED_CHUNK = /"([\da-f]{32})"/g;
const MAX_MANIFEST_BYTES = 256_000_000;
const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;

export function isManifest(name: string): boolean {
  return name.endsWith('.json');
}

export class CheckpointFiles {
  private constructor(
    private readonly folder: string,
    /** What removing each file frees: nothing, if a fork has a link to it. */
    private readonly sizes: Map<string, number>,
    private readonly filesById: Map<string, Set<string>>,
  ) {}

  /** Throws if a manifest is there and cannot be read, since any chunk may then be in use. */
  static async read(folder: string, ids: string[]): Promise<CheckpointFiles> {
    const sizes = new Map<string, number>();
    for await (const { name, stats } of filesUnder(folder, false))
      if (OWN_FILE.test(name)) sizes.set(name, stats.nlink > 1 ? 0 : stats.size);
    const filesById = new Map<string, Set<string>>();
    for (const id of ids) {
      const chunks = await chunksIn(path.join(folder, `${id}.json`), sizes);
      filesById.set(id, chunks.add(`${id}.json`));
    }
    return new CheckpointFiles(folder, sizes, filesById);
  }

  /** The bytes that keeping only these checkpoints frees. */
  freedByKeeping(ids: string[]): number {
    return this.unusedBy(ids).reduce((sum, name) => sum + (this.sizes.get(name) ?? 0), 0);
  }

  /** No kernel may be saving meanwhile, since a save reuses any chunk that it finds. */
  async keepOnly(ids: string[]): Promise<void> {
    for (const name of this.unusedBy(ids))
      await fs.promises.unlink(path.join(this.folder, name)).catch(() => undefined);
  }

  private unusedBy(ids: string[]): string[] {
    const used = ids.flatMap((id) => this.filesById.get(id) ?? []);
    return [...this.sizes.keys()].filter((name) => !used.some((files) => files.has(name)));
  }
}

/** Those of the files in `present` that a manifest names. It is read in pieces, as a cell decides its size. */
async function chunksIn(manifest: string, present: Map<string, unknown>): Promise<Set<string>> {
  const chunks = new Set<string>();
  const handle = await fs.promises
    .open(manifest, O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
    .catch((error: unknown) => {
      if (codeOf(error) !== 'ENOENT') throw error;
    });
  if (!handle) return chunks;
  try {
    const stats = await handle.stat();
    if (!stats.isFile() || stats.size > MAX_MANIFEST_BYTES) throw new Error(`${manifest} is no manifest`);
    let text = '';
    for await (const piece of handle.createReadStream({ encoding: 'latin1', autoClose: false })) {
      text = text.slice(-33) + String(piece);
      for (const [, name = ''] of text.matchAll(QUOTED_CHUNK)) if (present.has(name)) chunks.add(name);
    }
    return chunks;
  } finally {
    await handle.close();
  }
}
