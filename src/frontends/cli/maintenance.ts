/** The commands that look after the supervisor and the home. None starts a supervisor. */
import { bytesOf } from '../../util/files.js';
import { logFile } from '../../util/log.js';
import { count, size } from '../../util/format.js';
import { pruneSessions } from '../../store/prune.js';
import { Client } from './client.js';
import { wholeNumber, type Command } from './command.js';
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

export const prune: Command = {
  usage: '',
  help: 'Delete the journals, images and full outputs of ended sessions. Notebooks stay',
  flags: { 'dry-run': { help: 'Only say what would be deleted' } },
  run: ({ options, flags }) => {
    const dryRun = flags['dry-run'] === true;
    const { sessions, bytes } = pruneSessions(options.home, dryRun);
    return {
      text: `${dryRun ? 'Would free' : 'Freed'} ${size(bytes)} from ${count(sessions, 'ended session')}.`,
      data: { ok: true, sessions, bytes, dry_run: dryRun },
    };
  },
};
