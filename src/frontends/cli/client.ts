/** The command line's connection to the supervisor. */
import { SELF } from '../../config/installation.js';
import { recordOf } from '../../util/values.js';
import { McpClient } from '../../relay/client.js';
import { connect, greet } from '../../relay/connect.js';
import type { Live } from '../../replies/progress.js';
import type { Context } from './command.js';

export class Client extends McpClient {
  static async open({ options, hello }: Context, workspace = options.workspace): Promise<Client> {
    const flags = { ...hello.flags, workspace, results: 'structured', toolsets: 'core,notebook,envs' };
    return new Client(await connect(options.home, { ...hello, flags })).initialize();
  }

  /** With the options just as they were given. */
  static async openAsGiven({ options, hello }: Context): Promise<Client> {
    return new Client(await connect(options.home, hello)).initialize();
  }

  /** Starts no supervisor. */
  static async openIfRunning(context: Context): Promise<Client | undefined> {
    // The oldest version is claimed, so that an older supervisor answers and does not exit for an upgrade.
    const socket = await greet(context.options.home, {
      ...context.hello,
      from: { ...SELF, version: '0.0.0' },
    });
    return socket && new Client(socket).initialize();
  }

  /** A tool's structured result. `onLive` gets a cell's output as it comes. */
  async tool<Result>(name: string, args: object, onLive?: (live: Live) => void): Promise<Result> {
    const onProgress = ({ _meta: meta }: Record<string, unknown>): void => {
      const live = recordOf(meta)['kernelmux/live'];
      if (live) onLive?.(live as Live);
    };
    return (await this.callTool<Result>(name, args, onLive && { onProgress })).structuredContent;
  }
}
