import type { Readable } from 'node:stream';

/** Calls back with each line of a stream, in time linear in its size. */
export function onLines(stream: Readable, handle: (line: string) => void): void {
  let partial = '';
  stream.setEncoding('utf8');
  stream.on('data', (chunk: string) => {
    let start = 0;
    for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n', start)) {
      const line = partial + chunk.slice(start, end);
      partial = '';
      start = end + 1;
      handle(line);
    }
    partial += chunk.slice(start);
  });
}
