/** The commands that say what works on this machine. They start no supervisor. */
import fs from 'node:fs';
import type { Caller } from '../../config/caller.js';
import { problemOf } from '../../replies/errors/index.js';
import { makePrivateFolder } from '../../util/files.js';
import { size } from '../../util/format.js';
import { healthText } from '../../envs/health.js';
import { Envs } from '../../envs/index.js';
import { envLine, listEnvs } from '../../envs/list.js';
import { DEFAULT_ENV, resolveEnv } from '../../envs/resolve.js';
import type { Overview } from '../../api/operations/overview.js';
import { Client } from './client.js';
import { table, type Command, type Context } from './command.js';

function callerOf({ options, machine }: Context): Caller {
  return { options, machine, kind: 'person', connection: 'doctor' };
}

export const envs: Command = {
  usage: '',
  help: 'List the envs that sessions can use',
  run: (context) => {
    const found = listEnvs(callerOf(context));
    return { text: found.map(envLine).join('\n'), data: { envs: found } };
  },
};

export const doctor: Command = {
  usage: '',
  help: 'Check that kernelmux can work here',
  run: async (context) => {
    const caller = callerOf(context);
    let running: Overview | undefined;
    const tests: Record<string, () => Promise<string> | string> = {
      home: () => {
        fs.accessSync(makePrivateFolder(caller.options.home), fs.constants.W_OK);
        const { bavail, bsize } = fs.statfsSync(caller.options.home);
        return `writable, ${size(bavail * bsize)} free`;
      },
      zeromq: async () => (await import('../../kernel/transports/zeromq.js')).ZEROMQ_VERSION,
      images: async () => `sharp ${(await import('sharp')).default.versions.sharp}`,
      'default env': () => {
        const { python, program, kind } = resolveEnv(DEFAULT_ENV, caller);
        return python ?? program ?? kind;
      },
      supervisor: async () => {
        running = await (await Client.openIfRunning(context))?.request<Overview>('kernelmux/overview');
        return running ? `${running.version}, pid ${running.pid}` : 'not running; it starts when needed';
      },
    };
    const checks = await Promise.all(
      Object.entries(tests).map(async ([name, test]) => {
        try {
          return { name, ok: true, detail: await test() };
        } catch (error) {
          const { message, hint } = problemOf(error);
          return { name, ok: false, detail: `${message} ${hint}` };
        }
      }),
    );
    const report = await new Envs().health(caller, running?.sessions ?? []);
    const canBuild = [...report.languages, ...report.installers].some(
      ({ name, missing }) => ['python', 'uv'].includes(name) && !missing,
    );
    const ok = canBuild && checks.every((check) => check.ok);
    const rows = table(checks.map((check) => [`  ${check.ok ? 'ok' : 'FAIL'}`, check.name, check.detail]));
    return {
      text: `${healthText(report)}\nChecks:\n${rows}`,
      data: { ok, ...report, checks },
      exitCode: ok ? 0 : 1,
    };
  },
};
