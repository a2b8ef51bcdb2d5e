/** The tokens of HTTP clients, a file each. Only a hash of the secret is kept. */
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { makePrivateFolder, namesIn, readJson, replaceFile } from '../util/files.js';
import { recordOf, stringOf } from '../util/values.js';

const FORMAT = 1;
const TOKEN = /^kmx_([\da-f]{8})_[\w-]{43}$/;

export interface TokenInfo {
  id: string;
  owner: string;
  created: string;
}

function fileOf(home: string, id: string): string {
  return path.join(home, 'tokens', `${id}.json`);
}

/** A token is 256 random bits, so a quick hash is enough. */
function hashOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}

function read(home: string, id: string): (TokenInfo & { sha256: string }) | undefined {
  const { format, owner, created, sha256 } = recordOf(readJson(fileOf(home, id)));
  return format === FORMAT
    ? { id, owner: stringOf(owner), created: stringOf(created), sha256: stringOf(sha256) }
    : undefined;
}

export function addToken(home: string, owner: string): TokenInfo & { token: string } {
  const id = randomBytes(4).toString('hex');
  const token = `kmx_${id}_${randomBytes(32).toString('base64url')}`;
  const created = new Date().toISOString();
  makePrivateFolder(path.dirname(fileOf(home, id)));
  replaceFile(
    fileOf(home, id),
    JSON.stringify({ format: FORMAT, owner, created, sha256: hashOf(token).toString('hex') }),
  );
  return { id, owner, created, token };
}

export function listTokens(home: string): TokenInfo[] {
  const found = namesIn(path.dirname(fileOf(home, ''))).flatMap(
    (name) => read(home, path.parse(name).name) ?? [],
  );
  return found
    .map(({ id, owner, created }) => ({ id, owner, created }))
    .sort((a, b) => a.created.localeCompare(b.created));
}

export function removeToken(home: string, id: string): void {
  fs.rmSync(fileOf(home, id));
}

/** The file is read each time, so a revocation holds from the next request on. */
export function checkToken(home: string, token: string): TokenInfo | undefined {
  const [, id] = TOKEN.exec(token) ?? [];
  const stored = id === undefined ? undefined : read(home, id);
  const [known, given] = [Buffer.from(stored?.sha256 ?? '', 'hex'), hashOf(token)];
  return known.length === given.length && timingSafeEqual(known, given) ? stored : undefined;
}
