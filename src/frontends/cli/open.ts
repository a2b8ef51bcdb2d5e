/** Opens the page in a browser. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { variable, type Machine } from '../../config/platform.js';
import { sessionName } from '../../api/common/validation.js';
import { Client } from './client.js';
import type { Command } from './command.js';
import { connectTo } from './sessions.js';

/** Undefined where there is no screen to show it on. The link is never passed through a shell. */
export function browserCommand(machine: Machine, link: string): string[] | undefined {
  const chosen = variable(machine, 'BROWSER');
  if (chosen !== undefined) return [chosen, link];
  if (machine.platform === 'darwin') return ['/usr/bin/open', link];
  if (machine.platform === 'win32') return ['rundll32.exe', 'url.dll,FileProtocolHandler', link];
  return (variable(machine, 'DISPLAY') ?? variable(machine, 'WAYLAND_DISPLAY'))
    ? ['xdg-open', link]
    : undefined;
}

export const open: Command = {
  usage: '[SESSION]',
  help: 'Watch sessions as live notebooks in a browser',
  flags: { 'no-browser': { help: 'Only print the link' } },
  run: async (context) => {
    const [given] = context.args;
    const client = await (given === undefined ? Client.open(context) : connectTo(context, given));
    const links = await client.request<{ url: string; once: string }>('kernelmux/open', {
      session: given && sessionName(given),
    });
    // Other users can read a command line, so the browser gets the link that works once.
    const [program, ...args] =
      (!context.flags['no-browser'] && browserCommand(context.machine, links.once)) || [];
    const child =
      program === undefined ? undefined : spawn(program, args, { stdio: 'ignore', detached: true });
    const opened =
      child !== undefined &&
      (await once(child, 'spawn').then(
        () => true,
        () => false,
      ));
    return { text: `${opened ? 'Opened' : 'Open'} ${links.url}`, data: { url: links.url, opened } };
  },
};
