/** Asks the person at the terminal, or reads their answers from a pipe. */
import readline from 'node:readline';
import { Writable } from 'node:stream';

export class Prompter {
  /** One reader serves every question, since it reads ahead. */
  private pipedLines: AsyncIterator<string> | undefined;

  /** One line. Undefined at the end of the input, or on Ctrl-C. */
  ask(question: string, hidden = false): Promise<string | undefined> {
    return process.stdin.isTTY ? askAtTerminal(question, hidden) : this.readPiped(question);
  }

  private async readPiped(question: string): Promise<string | undefined> {
    process.stderr.write(question);
    if (process.stdin.readableEnded && !this.pipedLines) return undefined;
    this.pipedLines ??= readline.createInterface(process.stdin)[Symbol.asyncIterator]();
    const next = await this.pipedLines.next();
    return next.done ? undefined : next.value;
  }
}

async function askAtTerminal(question: string, hidden: boolean): Promise<string | undefined> {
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
