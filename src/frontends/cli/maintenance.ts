/** The commands that look after the supervisor and the home. They start a supervisor only for work that needs one. */
import { bytesOf } from '../../util/files.js';
import { logFile } from '../../util/log.js';
import { count, size } from '../../util/format.js';
import { flagOf } from '../../config/settings.js';
import type { ThinResult } from '../../api/operations/thin-checkpoints.js';
import { hasSeveralCheckpoints, pruneSessions } from '../../store/prune.js';
import { Client } from './client.js';
import { wholeNumber, type Command, type Context } from './command.js';
import { diskUse, diskUseText } from './disk-use.js';
import { noteStop } from './serve-loop.js';
import { hasKernels } from '../../store/layout.js';

export const stop: Command = {
  usage: '',
  help: 'End the supervisor and every kernel. Sessions keep their history',
  run: async (context) => {
    noteStop(context.options.home);
    // Kernels that outlived their supervisor need a new one to end them.
    const client =
      (await Client.openIfRunning(context)) ??
      (hasKernels(context.options.home) ? await Client.open(context) : undefined);
    if (!client) return { text: 'Nothing is running.', data: { ok: true, kernels: 0 } };
    const { kernels } = await client.request<{ kernels: number }>('kernelmux/stop');
    await client.closed();
    return { text: `Stopped the supervisor and ${count(kernels, 'kernel')}.`, data: { ok: true, kernels } };
  },
};

export const logs: Command = {
  usage: '',
  help: "Print the end of the supervisor's log",
  flags: { lines: { value: 'N', help: 'How many lines (default 100)' } },
  run: ({ options, flags }) => {
    const wanted = wholeNumber(flags, 'lines', 100, 1);
    const file = logFile(options.home);
    const lines = [`${file}.1`, file]
      .flatMap((each) => bytesOf(each).toString().split('\n'))
      .filter(Boolean)
      .slice(-wanted);
    return { text: lines.join('\n') || `Nothing is logged in ${file}`, data: { file, lines } };
  },
};

/** Undefined if there is nothing to ask a supervisor for. One that is started for this leaves straight after. */
async function thin(context: Context, dryRun: boolean, freedBytes: number): Promise<ThinResult | undefined> {
  const { options, hello } = context;
  if (!hasSeveralCheckpoints(options.home)) return undefined;
  const running = await Client.openIfRunning(context);
  running?.close();
  const flags = running ? hello.flags : { ...hello.flags, [flagOf('supervisorIdleS')]: '1' };
  const client = await Client.open({ ...context, hello: { ...hello, flags } });
  return client.request<ThinResult>('kernelmux/thin', { dryRun, freedBytes }).finally(() => client.close());
}

export const prune: Command = {
  usage: '',
  help: 'Delete the journals and outputs of ended sessions, and old automatic checkpoints. Notebooks stay',
  flags: { 'dry-run': { help: 'Only say what would be deleted' } },
  run: async (context) => {
    const { options, flags } = context;
    const dryRun = flags['dry-run'] === true;
    const { sessions, bytes } = await pruneSessions(options.home, dryRun);
    const thinned = await thin(context, dryRun, dryRun ? bytes : 0);
    const { checkpoints = 0, bytes: checkpointBytes = 0 } = thinned ?? {};
    const disk = await diskUse(options);
    const freed = `${size(bytes)} from ${count(sessions, 'ended session')}, and ${size(checkpointBytes)} from ${count(checkpoints, 'old checkpoint')}`;
    return {
      text: `${dryRun ? 'Would free' : 'Freed'} ${freed}.\n${diskUseText(disk)}`,
      data: { ok: true, sessions, checkpoints, bytes: bytes + checkpointBytes, dry_run: dryRun, disk },
    };
  },
};
