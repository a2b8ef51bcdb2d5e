/** What a session is bound to when it is created: its env, its folder and its confinement. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import type { Caller } from '../config/caller.js';
import { confinementOf } from '../config/confinement.js';
import { fail, KernelmuxError, problems } from '../replies/errors/index.js';
import { isDirectory, isInside, makePrivateFolder, realPath } from '../util/files.js';
import { resolvePath } from '../config/platform.js';
import { quoted } from '../util/format.js';
import { DEFAULT_ENV, isSameEnv, resolveEnv } from '../envs/resolve.js';
import { requireSandbox } from '../envs/tools.js';
import { sessionFolders } from '../store/layout.js';
import type { Header } from '../store/records.js';
import type { Registry } from './registry.js';
import type { Session } from './session.js';

export interface Binding {
  env?: string;
  cwd?: string;
}

export function createSession(registry: Registry, caller: Caller, name: string, request: Binding): Session {
  const env = resolveEnv(request.env ?? DEFAULT_ENV, caller);
  if (env.remote) env.remote.cwd = request.cwd;
  const given = env.remote ? undefined : request.cwd;
  const sandbox = env.remote ? undefined : confinementOf(caller);
  if (sandbox) requireSandbox(caller);
  if (!caller.owner)
    return registry.create(caller, name, { env, cwd: workingFolder(caller, given), sandbox });

  const folder = path.join(sessionFolders(realPath(caller.options.home)), randomBytes(8).toString('hex'));
  const cwd = path.resolve(folder, given ?? '.');
  if (!isInside(folder, cwd)) fail(problems.outsideFolder(given ?? '', "the session's own folder"));
  registry.checkQuota(caller);
  makePrivateFolder(cwd);
  return registry.create(caller, name, {
    env,
    cwd,
    folder,
    sandbox: sandbox && { ...sandbox, root: folder },
  });
}

/** A folder that exists, and that the caller's sandbox admits. */
export function workingFolder(caller: Caller, given = '.'): string {
  const { workspace, sandbox } = caller.options;
  if (caller.owner)
    fail(
      problems.badArgument(
        'cwd',
        'cannot be used over HTTP, where there is no workspace',
        "pass session to use that session's folder.",
      ),
    );
  const cwd = folderOf(caller, workspace, given);
  if (sandbox && !isInside(workspace, cwd)) fail(problems.outsideFolder(given, workspace));
  if (cwd === workspace) fs.mkdirSync(cwd, { recursive: true });
  return isDirectory(cwd) ? cwd : fail(problems.badFolder(cwd));
}

function folderOf({ machine }: Caller, base: string, given: string): string {
  return realPath(resolvePath(machine, base, given));
}

/** What to tell a caller who names another env or folder than the session has. */
export function bindingWarnings(
  header: Header,
  caller: Caller,
  { env, cwd }: Binding,
): (string | undefined)[] {
  return [otherEnv(header, caller, env), otherFolder(header, caller, cwd)];
}

function otherEnv(header: Header, caller: Caller, name: string | undefined): string | undefined {
  if (name === undefined || name === header.env.name) return undefined;
  try {
    if (isSameEnv(resolveEnv(name, caller), header.env)) return undefined;
  } catch (error) {
    if (!(error instanceof KernelmuxError)) throw error;
  }
  return `The cell ran in this session's own env ${quoted(header.env.name)}, not ${quoted(name)}. Use a new session name for another env.`;
}

function otherFolder(header: Header, caller: Caller, given: string | undefined): string | undefined {
  const { remote } = header.env;
  if (
    given === undefined ||
    (remote
      ? given === remote.cwd
      : folderOf(caller, header.folder ?? header.workspace, given) === header.cwd)
  )
    return undefined;
  return `cwd was ignored: this session started in ${remote ? (remote.cwd ?? "the server's root") : header.cwd}. Use %cd, or a new session name.`;
}
