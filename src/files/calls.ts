/** The calls that move files in and out of a session's or a run's folder. */
import fs from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Caller } from '../config/caller.js';
import { fail, problems } from '../replies/errors/index.js';
import { quoted } from '../util/format.js';
import { readRemote, tokenOf } from '../envs/remotes.js';
import { fitImage, sniff, type Picture } from '../render/images.js';
import { ledgerNamed, runNamed, type RunCall } from '../runs/calls.js';
import { createSession } from '../sessions/binding.js';
import { sessionName } from '../sessions/requests.js';
import type { Session } from '../sessions/session.js';
import type { Header } from '../store/records.js';
import { withDrafts } from './drafts.js';
import type { FileInfo, Folder, OpenFile } from './folder.js';
import { linkTo } from './links.js';
import { LocalFolder } from './local.js';
import { mimeOf } from './mime.js';
import { RemoteFolder } from './remote.js';

export const MOST_PAGE_BYTES = 300_000;
const MOST_IMAGE_BYTES = 50_000_000;
const BASE64 = /^[A-Za-z\d+/_-]*={0,2}$/;

export async function folderOf(caller: Caller, { cwd, env, sandbox }: Header): Promise<Folder> {
  if (!env.remote)
    return new LocalFolder(
      cwd,
      sandbox?.root !== undefined && cwd.startsWith(sandbox.root) ? sandbox.root : cwd,
    );
  const { JupyterServer } = await import('../kernel/provisioners/remote/server.js');
  const remote = readRemote(caller, env.remote.name);
  return new RemoteFolder(
    new JupyterServer(remote.name, remote.url, tokenOf(remote, caller)),
    env.remote.cwd ?? '',
  );
}

/** One that is new gets its kernel with its first cell. */
export function sessionForFiles({ registry, caller }: RunCall, name: string, env?: string): Session {
  registry.checkRunning();
  const existing = registry.find(caller, name);
  if (existing) return existing;
  const session = createSession(registry, caller, name, { env });
  session.ledger.record({ t: 'stop', at: Date.now(), why: 'stopped' });
  caller.seen.add(session.header.id);
  return session;
}

export interface Upload {
  name: string;
  text?: string;
  base64?: string;
}

function bytesIn({ name, text, base64 }: Upload, { options }: Caller): Buffer {
  const refuse = (fault: string): never =>
    fail(
      problems.badArgument(
        'files',
        `has ${quoted(name)} ${fault}`,
        'each has a name, and either text or base64.',
      ),
    );
  if ((text === undefined) === (base64 === undefined)) refuse('with both or neither of text and base64');
  const encoded = base64?.replace(/^data:[^,]*;base64,|\s/g, '') ?? '';
  if (!BASE64.test(encoded) || encoded.replace(/=+$/, '').length % 4 === 1)
    refuse('with base64 that is not valid');
  if (text?.isWellFormed() === false) refuse('with text that is not valid Unicode');
  const bytes = text === undefined ? Buffer.from(encoded, 'base64') : Buffer.from(text);
  if (bytes.length > options.maxInlineFileBytes)
    fail(
      problems.tooLarge(
        quoted(name),
        'maxInlineFileBytes',
        options.maxInlineFileBytes,
        'Send it in parts and join them in a cell, or use POST /upload over HTTP.',
      ),
    );
  return bytes;
}

export async function uploadFiles(
  call: RunCall,
  request: { session: string; files: Upload[]; env?: string },
): Promise<{ ok: true; session: string; files: { name: string; bytes: number; replaced: boolean }[] }> {
  const { caller } = call;
  const given = request.files.map((file) => ({ name: file.name, bytes: bytesIn(file, caller) }));
  const { header } =
    runNamed(call, request.session) ?? sessionForFiles(call, sessionName(request.session), request.env);
  const folder = await folderOf(caller, header);
  const named = given.map(({ name, bytes }) => ({ name: folder.nameOf(name), bytes }));
  return withDrafts(caller.options.home, async (newDraft) => {
    const files = [];
    for (const { name, bytes } of named) {
      const draft = newDraft();
      await fs.promises.writeFile(draft, bytes);
      files.push({ name, bytes: bytes.length, replaced: await folder.put(name, draft) });
    }
    return { ok: true, session: header.name, files };
  });
}

export interface Listing {
  session: string;
  files: (Pick<FileInfo, 'name' | 'type'> & Partial<FileInfo> & { mime?: string })[];
  total: number;
}

async function missing(folder: Folder, name: string): Promise<never> {
  const nearby = await folder.list(path.posix.dirname(name).replace(/^\.$/, ''));
  fail(problems.noSuchFile(name, name, nearby?.slice(0, 2000).map((each) => each.name) ?? []));
}

export async function listFiles(
  call: RunCall,
  request: { session: string; path?: string; detail?: boolean; offset?: number },
): Promise<Listing> {
  const { header } = ledgerNamed(call, request.session);
  const folder = await folderOf(call.caller, header);
  const name = folder.nameOf(request.path ?? '.');
  const own = async (): Promise<FileInfo[] | undefined> =>
    (await folder.list(path.posix.dirname(name).replace(/^\.$/, '')))?.filter((each) => each.name === name);
  const listed = await folder.list(name);
  const all = listed ?? (await own()) ?? [];
  if (!listed && all.length === 0) await missing(folder, name);
  const shown = all
    .slice(request.offset)
    .map((each) =>
      request.detail
        ? { ...each, mime: each.type === 'file' ? mimeOf(each.name) : undefined }
        : { name: each.name, type: each.type },
    );
  let room = call.caller.options.maxOutputChars;
  return {
    session: header.name,
    files: shown.filter((each, index) => (room -= JSON.stringify(each).length) >= 0 || index === 0),
    total: all.length,
  };
}

export interface Download {
  session: string;
  name: string;
  bytes: number;
  mime: string;
  path?: string;
  url?: string;
  text?: string;
  base64?: string;
  offset: number;
  next_offset?: number;
}

/** The text of a page, less a character that its end cuts. Undefined if it is not UTF-8. */
function textIn(page: Buffer, isLast: boolean): string | undefined {
  try {
    return page.includes(0)
      ? undefined
      : new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(page, { stream: !isLast });
  } catch {
    return undefined;
  }
}

async function pictureOf(file: OpenFile, { options }: Caller): Promise<Picture | undefined> {
  const bytes = await buffer(file.read());
  return (
    sniff(bytes) && fitImage(bytes, options.maxImagePx, options.maxReplyBytes * 0.7).catch(() => undefined)
  );
}

export async function downloadFile(
  call: RunCall,
  request: { session: string; path: string; offset?: number; limit?: number; base64?: boolean },
): Promise<{ download: Download; pictures: Picture[] }> {
  const { caller } = call;
  const { maxOutputChars, maxReplyBytes } = caller.options;
  const { header } = ledgerNamed(call, request.session);
  const folder = await folderOf(caller, header);
  const name = folder.nameOf(request.path);
  const open = async (): Promise<OpenFile> => (await folder.open(name)) ?? missing(folder, name);
  let file = await open();
  const { offset = 0 } = request;
  const local = header.env.remote || caller.owner ? undefined : path.join(header.cwd, name);
  const facts = {
    session: header.name,
    name,
    bytes: file.bytes,
    mime: mimeOf(name),
    path: local,
    url: linkTo(caller, header, name),
    offset,
  };
  if (
    /^image\/(png|jpeg|gif|webp|svg)/.test(facts.mime) &&
    file.bytes <= MOST_IMAGE_BYTES &&
    !request.base64 &&
    request.offset === undefined
  ) {
    const picture = await pictureOf(file, caller);
    if (picture) return { download: facts, pictures: [picture] };
    file = await open();
  }
  // It is sent twice, and base64 or escaping adds to it.
  const most = Math.max(
    4,
    Math.min(request.limit ?? Math.floor(maxOutputChars * 0.75), Math.floor(maxReplyBytes / 3)),
  );
  const page = await buffer(file.read(offset, offset + most));
  const decoded = request.base64 ? undefined : textIn(page, offset + page.length >= file.bytes);
  const text =
    decoded !== undefined && Buffer.byteLength(JSON.stringify(decoded)) < maxReplyBytes * 0.45
      ? decoded
      : undefined;
  const end = offset + (text === undefined ? page.length : Buffer.byteLength(text));
  return {
    download: {
      ...facts,
      text,
      base64: text === undefined ? page.toString('base64') : undefined,
      next_offset: end < file.bytes ? end : undefined,
    },
    pictures: [],
  };
}
