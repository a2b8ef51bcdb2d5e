/** Who called what, and how it went. It holds no code, output, input or token. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Caller } from '../core/caller.js';
import { messageOf } from '../core/errors.js';
import { bytesOf, isFile, makePrivateFolder } from '../core/files.js';
import { log } from '../core/log.js';
import type { Options } from '../core/settings.js';
import { isRecord, parseJson } from '../core/values.js';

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
    const size = fs.statSync(fileOf(home), { throwIfNoEntry: false })?.size;
    if (size === undefined) makePrivateFolder(path.dirname(fileOf(home)));
    for (let age = OLDER_FILES; age > 0 && (size ?? 0) >= maxAuditBytes; age -= 1)
      if (isFile(fileOf(home, age - 1))) fs.renameSync(fileOf(home, age - 1), fileOf(home, age));
    // After a write that a full disk cut short, the next entry starts on a line of its own.
    fs.appendFileSync(fileOf(home), `${failing ? '\n' : ''}${JSON.stringify(entry)}\n`, { mode: 0o600 });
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
