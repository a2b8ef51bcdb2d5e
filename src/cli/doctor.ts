/** Says what works on this machine, and what to do about what does not. */
import fs from 'node:fs';
import type { Caller } from '../core/caller.js';
import { fail, problemOf, problems } from '../core/errors.js';
import { makePrivateFolder } from '../core/files.js';
import { SELF } from '../core/installation.js';
import { count, size } from '../core/words.js';
import { howToGetPython } from '../envs/layout.js';
import { DEFAULT_ENV, resolveEnv } from '../envs/resolve.js';
import { findProgram, findPythons } from '../envs/tools.js';
import type { Overview } from '../sessions/results.js';
import { Client } from './client.js';
import { table, type Command, type Context } from './command.js';

function checks(context: Context): Record<string, () => Promise<string> | string> {
  const { options, machine } = context;
  const caller: Caller = { options, machine, kind: 'person', seen: new Set() };
  return {
    kernelmux: () => `${SELF.version} on Node ${process.versions.node}, ${process.platform} ${process.arch}`,
    home: () => {
      fs.accessSync(makePrivateFolder(options.home), fs.constants.W_OK);
      const { bavail, bsize } = fs.statfsSync(options.home);
      return `${options.home}, ${size(bavail * bsize)} free`;
    },
    workspace: () => options.workspace,
    zeromq: async () => (await import('../kernel/local/channels.js')).ZEROMQ_VERSION,
    images: async () => `sharp ${(await import('sharp')).default.versions.sharp}`,
    'default env': async () => {
      const { python } = resolveEnv(DEFAULT_ENV, caller);
      if (python) return python;
      const builder =
        findProgram(caller, 'uv') ?? ((await findPythons(caller).next()).value as string | undefined);
      return builder
        ? `the managed env, built with ${builder}`
        : fail(problems.noPython(howToGetPython(machine)));
    },
    supervisor: async () => {
      const running = await (await Client.openIfRunning(context))?.request<Overview>('kernelmux/overview');
      return running
        ? `${running.version}, pid ${running.pid}, ${count(running.sessions.length, 'session')}`
        : 'not running; it starts when needed';
    },
  };
}

export const doctor: Command = {
  usage: '',
  help: 'Check that kernelmux can work here',
  run: async (context) => {
    const results = await Promise.all(
      Object.entries(checks(context)).map(async ([name, check]) => {
        try {
          return { name, ok: true, detail: await check() };
        } catch (error) {
          const { message, hint } = problemOf(error);
          return { name, ok: false, detail: `${message} ${hint}` };
        }
      }),
    );
    const ok = results.every((result) => result.ok);
    return {
      text: table(results.map((result) => [result.ok ? 'ok' : 'FAIL', result.name, result.detail])),
      data: { ok, checks: results },
      exitCode: ok ? 0 : 1,
    };
  },
};
