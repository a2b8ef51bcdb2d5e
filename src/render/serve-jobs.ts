/**
 * The inside of a worker process. Its main thread does one job at a time. A job can
 * block that thread for ever, so `watchdog.ts` runs on a second one.
 */
import path from 'node:path';
import { Worker } from 'node:worker_threads';
import { codeOf } from '../util/files.js';
import { detailOf, type JobOutcome } from './failure.js';
import { type FromWorker, type JobName, type Jobs, type ToWorker } from './protocol.js';

async function attempt(
  jobs: Jobs,
  name: JobName,
  input: Buffer,
  options: unknown,
): Promise<JobOutcome<unknown>> {
  try {
    return { result: await jobs[name](input, options as never) };
  } catch (error) {
    const isOurs = codeOf(error) === 'MODULE_NOT_FOUND' || codeOf(error) === 'ERR_DLOPEN_FAILED';
    return { failure: { kind: isOurs ? 'unavailable' : 'invalid', detail: detailOf(error) } };
  }
}

export function serveJobs(jobs: Jobs): void {
  const watchdog = new Worker(path.join(import.meta.dirname, 'watchdog.js'));
  const send = (message: FromWorker): void => void process.send?.(message);
  const chunks: Uint8Array[] = [];
  process.on('message', (message: ToWorker) => {
    if (message.type === 'begin') {
      chunks.length = 0;
      watchdog.postMessage(message.limits);
    } else if (message.type === 'chunk') chunks.push(message.bytes);
    else
      void attempt(jobs, message.name, Buffer.concat(chunks.splice(0)), message.options).then((outcome) => {
        watchdog.postMessage(undefined);
        send({ type: 'done', outcome, residentBytes: process.memoryUsage.rss() });
      });
  });
  watchdog.once('message', () => send({ type: 'ready' }));
}
