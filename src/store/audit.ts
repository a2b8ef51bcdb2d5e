/** Who called what, and how it went. It holds no code, output, input or token. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Caller } from '../config/caller.js';
import { messageOf } from '../replies/errors/index.js';
import { bytesOf, isFile, makePrivateFolder } from '../util/files.js';
import { log } from '../util/log.js';
import type { Options } from '../config/settings.js';
import { isRecord, parseJson } from '../util/values.js';

export type Door = 'stdio' | 'cli' | 'mcp-http' | 'rest' | 'page';

export interface AuditEntry {
  format: number;
  at: string;
  door: Door;
  /** A token's owner, or the local user. */
  who: string;
  token?: string;
  user?: string;
  workspace?: string;
  tool: string;
  session?: string;
  code_sha256?: string;
  /** A status, or an error's code. */
  outcome: string;
  ms: number;
}

/** What a call is about. It may be filled in as the call goes on. */
export interface Subject {
  tool: string;
  session?: string;
  code?: string;
}

const FORMAT = 1;
const OLDER_FILES = 5;

let localUser: string | undefined;
let failing = false;
let open: { descriptor: number; inode: number } | undefined;

function fileOf(home: string, age = 0): string {
  return path.join(home, 'logs', age === 0 ? 'audit.jsonl' : `audit.${age}.jsonl`);
}

function userName(): string {
  try {
    return (localUser ??= os.userInfo().username);
  } catch {
    return (localUser = `uid ${process.getuid?.() ?? ''}`);
  }
}

function append({ home, maxAuditBytes }: Options, entry: AuditEntry): void {
  try {
    // An `--ephemeral` server shares the file, and may have rotated it.
    const stats = fs.statSync(fileOf(home), { throwIfNoEntry: false });
    const isFull = (stats?.size ?? 0) >= maxAuditBytes;
    for (let age = OLDER_FILES; age > 0 && isFull; age -= 1)
      if (isFile(fileOf(home, age - 1))) fs.renameSync(fileOf(home, age - 1), fileOf(home, age));
    if (!open || isFull || open.inode !== stats?.ino) {
      if (open) fs.close(open.descriptor, () => undefined);
      open = undefined;
      makePrivateFolder(path.dirname(fileOf(home)));
      const descriptor = fs.openSync(fileOf(home), 'a', 0o600);
      open = { descriptor, inode: fs.fstatSync(descriptor).ino };
    }
    // After a write that a full disk cut short, the next entry starts on a line of its own.
    fs.appendFileSync(open.descriptor, `${failing ? '\n' : ''}${JSON.stringify(entry)}\n`);
    failing = false;
  } catch (error) {
    if (!failing) log(`The audit log cannot be written: ${messageOf(error)}`);
    failing = true;
  }
}

/** For a caller that speaks MCP. */
export function doorOf({ owner, kind }: Caller): Door {
  return owner ? 'mcp-http' : kind === 'person' ? 'cli' : 'stdio';
}

/** Notes a call's start, and returns the function that logs it with its outcome. */
export function audited(
  { options, owner }: Pick<Caller, 'options' | 'owner'>,
  door: Door,
  subject: Subject,
  began = Date.now(),
): (outcome: string) => void {
  return (outcome) => {
    const { tool, session, code } = subject;
    append(options, {
      format: FORMAT,
      at: new Date(began).toISOString(),
      door,
      ...(owner
        ? { who: owner.name, token: owner.token || undefined, user: owner.user }
        : { who: userName(), workspace: options.workspace }),
      tool: tool.slice(0, 100),
      session: session?.slice(0, 100),
      code_sha256: code === undefined ? undefined : createHash('sha256').update(code).digest('hex'),
      outcome,
      ms: Date.now() - began,
    });
  };
}

/** Oldest first. A damaged line costs only itself. */
export function readAudit(home: string): AuditEntry[] {
  const files = Array.from({ length: OLDER_FILES + 1 }, (_, index) => fileOf(home, OLDER_FILES - index));
  return files.flatMap((file) =>
    bytesOf(file).toString().split('\n').map(parseJson).filter(isRecord),
  ) as unknown as AuditEntry[];
}
