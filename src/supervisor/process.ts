/** What any process that owns kernels sets up first. */
import { format } from 'node:util';
import { log, startLog } from '../util/log.js';

export function becomeServer(home: string): void {
  startLog(home);
  // Libraries print to the console, and stdout may be the MCP stream.
  console.debug = console.log = console.info = () => undefined;
  console.warn = console.error = (first: unknown) => {
    log(format(first).slice(0, 200));
  };
  // One failed call must not take every session down.
  process.on('uncaughtException', (error) => {
    log('Uncaught exception', error);
  });
}
