/**
 * A worker's second thread. It holds each job to its limits, and ends the process with its parent.
 * It has a small bundle of its own, so that it starts soon.
 */
import fs from 'node:fs';
import net from 'node:net';
import { parentPort } from 'node:worker_threads';
import { OVER, type JobLimits } from './protocol.js';

const CHECK_MS = 10;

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

watch();
