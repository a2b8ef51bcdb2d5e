/**
 * The inside of a worker process. Its main thread does one job at a time. A job can
 * block that thread for ever, so a second one holds the job's limits and ends the process with its parent.
 */
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import { codeOf } from '../util/files.js';
import { detailOf, type JobOutcome } from './failure.js';
import { OVER, type JobLimits, type FromWorker, type JobName, type Jobs, type ToWorker } from './protocol.js';

const CHECK_MS = 10;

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

function serve(jobs: Jobs): void {
  const watchdog = new Worker(path.join(import.meta.dirname, 'worker.js'));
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

function processorSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function watch(): void {
  const die = (): void => void process.kill(process.pid, 'SIGKILL');
  // The parent never writes to this pipe, which closes however the parent ends.
  new net.Socket({ fd: 0, writable: false }).on('error', die).on('close', die).resume();
  let timer: NodeJS.Timeout | undefined;
  parentPort?.on('message', (limits: JobLimits | undefined) => {
    clearInterval(timer);
    if (!limits) return;
    const began = processorSeconds();
    timer = setInterval(() => {
      const isLate = processorSeconds() - began > limits.seconds;
      if (!isLate && process.memoryUsage.rss() <= limits.bytes) return;
      fs.writeSync(1, isLate ? OVER.time : OVER.memory);
      die();
    }, CHECK_MS);
  });
  parentPort?.postMessage('watching');
}

/** Both threads run the same bundle. */
export function serveJobs(jobs: Jobs): void {
  if (isMainThread) serve(jobs);
  else watch();
}
