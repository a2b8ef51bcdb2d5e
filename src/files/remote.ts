/** A folder on a Jupyter server, through its contents API. */
import fs from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
import { fail, problems } from '../replies/errors/index.js';
import { listOf, recordOf, stringOf } from '../util/values.js';
import type { JupyterServer } from '../kernel/provisioners/remote/server.js';
import type { FileInfo, Folder, Listing, OpenFile } from './folder.js';

/** The API carries a file whole, as base64 in JSON. */
const MAX_BYTES = 100_000_000;
const TRANSFER_MS = 300_000;

function infoOf(name: string, { type, size, last_modified: modified }: Record<string, unknown>): FileInfo {
  return {
    name,
    type: type === 'directory' ? 'folder' : 'file',
    bytes: Number(size) || 0,
    modified: stringOf(modified),
  };
}

export class RemoteFolder implements Folder {
  constructor(
    private readonly server: JupyterServer,
    private readonly root: string,
  ) {}

  nameOf(given: string): string {
    const name = path.posix.normalize(given).replace(/^\.(\/|$)|\/$/g, '');
    return /^(\/|\.\.(\/|$))|[\\\0]/.test(name) || !name.isWellFormed()
      ? fail(problems.outsideFolder(given, "the session's folder"))
      : name;
  }

  async list(name: string, limit: number, offset = 0): Promise<Listing | undefined> {
    if ((await this.model(name))?.type !== 'directory') return undefined;
    const entries = listOf(recordOf(await this.server.request('GET', this.parts(name))).content).map(
      recordOf,
    );
    const all = entries
      .map((each) => infoOf(path.posix.join(name, stringOf(each.name)), each))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    return { entries: all.slice(offset, offset + limit), total: all.length };
  }

  async find(name: string): Promise<FileInfo | undefined> {
    const model = await this.model(name);
    return model && infoOf(name, model);
  }

  async open(name: string): Promise<OpenFile | undefined> {
    const model = await this.model(name);
    if (!model || model.type === 'directory') return undefined;
    if (Number(model.size) > MAX_BYTES) fail(problems.remoteFileTooLarge(name, MAX_BYTES));
    const whole = await this.server.request(
      'GET',
      this.parts(name),
      undefined,
      TRANSFER_MS,
      '?type=file&format=base64',
    );
    const bytes = Buffer.from(stringOf(recordOf(whole).content), 'base64');
    return {
      ...infoOf(name, model),
      bytes: bytes.length,
      read: (start, end) => Readable.from([bytes.subarray(start, end)]),
      close: () => undefined,
    };
  }

  async put(name: string, draft: string): Promise<boolean> {
    if (fs.statSync(draft).size > MAX_BYTES) fail(problems.remoteFileTooLarge(name, MAX_BYTES));
    const there = await this.model(name);
    if (there?.type === 'directory') fail(problems.fileInTheWay(name));
    let folder = '';
    for (const part of name.split('/').slice(0, -1)) {
      folder = path.posix.join(folder, part);
      if (!(await this.model(folder)))
        await this.server.request('PUT', this.parts(folder), { type: 'directory' });
    }
    const body = { type: 'file', format: 'base64', content: await fs.promises.readFile(draft, 'base64') };
    if ((await this.server.request('PUT', this.parts(name), body, TRANSFER_MS)) === undefined)
      fail(problems.remoteFailed(this.server.name, 'it has no such folder'));
    return there !== undefined;
  }

  async remove(name: string): Promise<void> {
    await this.server.request('DELETE', this.parts(name));
  }

  private parts(name: string): string[] {
    return ['contents', ...path.posix.join('/', this.root, name).split('/').filter(Boolean)];
  }

  private async model(name: string): Promise<Record<string, unknown> | undefined> {
    const ask = (parts: string[]): Promise<unknown> =>
      this.server.request('GET', parts, undefined, undefined, '?content=0');
    const model = await ask(this.parts(name));
    if (model === undefined && (await ask(['contents'])) === undefined)
      fail(problems.noContents(this.server.name));
    return model === undefined ? undefined : recordOf(model);
  }
}
