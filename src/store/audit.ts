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

export type Transport = 'stdio' | 'cli' | 'mcp-http' | 'rest' | 'page';

export interface AuditEntry {
  format: number;
  at: string;
  door: Transport;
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

function fileOf(home: string, age = 0): string {
  return path.join(home, 'logs', age === 0 ? 'audit.jsonl' : `audit.${age}.jsonl`);
}

function userName(): string {
  try {
    return os.userInfo().username;
  } catch {
    return `uid ${process.getuid?.() ?? ''}`;
  }
}

/** For a caller that speaks MCP. */
export function transportOf({ owner, kind }: Caller): Transport {
  return owner ? 'mcp-http' : kind === 'person' ? 'cli' : 'stdio';
}

export class AuditLog {
  private localUser: string | undefined;
  private failing = false;
  private open: { descriptor: number; inode: number } | undefined;

  record(
    { options, owner }: Pick<Caller, 'options' | 'owner'>,
    transport: Transport,
    { tool, session, code }: Subject,
    outcome: string,
    began = Date.now(),
  ): void {
    this.append(options, {
      format: FORMAT,
      at: new Date(began).toISOString(),
      door: transport,
      ...(owner
        ? { who: owner.name, token: owner.token || undefined, user: owner.user }
        : { who: (this.localUser ??= userName()), workspace: options.workspace }),
      tool: tool.slice(0, 100),
      session: session?.slice(0, 100),
      code_sha256: code === undefined ? undefined : createHash('sha256').update(code).digest('hex'),
      outcome,
      ms: Date.now() - began,
    });
  }

  private append({ home, maxAuditBytes }: Options, entry: AuditEntry): void {
    try {
      // An `--ephemeral` server shares the file, and may have rotated it.
      const stats = fs.statSync(fileOf(home), { throwIfNoEntry: false });
      const isFull = (stats?.size ?? 0) >= maxAuditBytes;
      for (let age = OLDER_FILES; age > 0 && isFull; age -= 1)
        if (isFile(fileOf(home, age - 1))) fs.renameSync(fileOf(home, age - 1), fileOf(home, age));
      if (!this.open || isFull || this.open.inode !== stats?.ino) {
        if (this.open) fs.close(this.open.descriptor, () => undefined);
        this.open = undefined;
        makePrivateFolder(path.dirname(fileOf(home)));
        const descriptor = fs.openSync(fileOf(home), 'a', 0o600);
        this.open = { descriptor, inode: fs.fstatSync(descriptor).ino };
      }
      // After a write that a full disk cut short, the next entry starts on a line of its own.
      fs.appendFileSync(this.open.descriptor, `${this.failing ? '\n' : ''}${JSON.stringify(entry)}\n`);
      this.failing = false;
    } catch (error) {
      if (!this.failing) log(`The audit log cannot be written: ${messageOf(error)}`);
      this.failing = true;
    }
  }
}

/** Oldest first. A damaged line costs only itself. */
export function readAudit(home: string): AuditEntry[] {
  const files = Array.from({ length: OLDER_FILES + 1 }, (_, index) => fileOf(home, OLDER_FILES - index));
  return files.flatMap((file) =>
    bytesOf(file).toString().split('\n').map(parseJson).filter(isRecord),
  ) as unknown as AuditEntry[];
}
