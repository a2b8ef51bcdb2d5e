import readline from 'node:readline';
import { Writable } from 'node:stream';

let piped: AsyncIterator<string> | undefined;

/** One line from the person, or from a pipe. Undefined at its end, or on Ctrl-C. */
export async function ask(question: string, hidden = false): Promise<string | undefined> {
  if (!process.stdin.isTTY) {
    process.stderr.write(question);
    if (process.stdin.readableEnded && !piped) return undefined;
    piped ??= readline.createInterface({ input: process.stdin })[Symbol.asyncIterator]();
    return (await piped.next()).value as string | undefined;
  }
  if (hidden) process.stderr.write(question);
  const output = hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
  const terminal = readline.createInterface({ input: process.stdin, output, terminal: true });
  const answer = await new Promise<string | undefined>((resolve) => {
    terminal.on('close', () => resolve(undefined)).question(question, resolve);
  });
  terminal.close();
  if (hidden) process.stderr.write('\n');
  return answer;
}
