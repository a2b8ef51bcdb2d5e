/** What a client is sent while its call is at work. */
import type { ServerContext } from '@modelcontextprotocol/server';
import type { Caller } from '../../config/caller.js';
import type { OutputEvent } from '../../outputs/types.js';
import type { Listeners, Live } from '../../replies/progress.js';

/** A call whose `_meta` has a token under this name gets each piece of output as a notification of this method. */
const OUTPUT = 'kernelmux/output';

function outputOf(event: OutputEvent): { type: string; text: string } | undefined {
  switch (event.kind) {
    case 'stream':
      return { type: event.name, text: event.text };
    case 'display':
    case 'update':
      return { type: event.display.result ? 'result' : 'display', text: event.display.text };
    case 'error':
      return { type: 'error', text: event.traceback || `${event.name}: ${event.value}` };
    case 'clear':
      return undefined;
  }
}

/** With a progress token, a model's client gets short messages, and the command line every event. */
export function listenersOf({ kind }: Caller, request: ServerContext['mcpReq']): Listeners {
  const { progressToken, [OUTPUT]: token } = request._meta ?? {};
  const notify = (method: string, params: Record<string, unknown>): Promise<void> =>
    request.notify({ method, params }).catch(() => undefined);
  let progress = 0;
  const report = (message: string, live?: Live): Promise<void> =>
    notify('notifications/progress', {
      progressToken,
      progress: ++progress,
      message,
      ...(live && { _meta: { 'kernelmux/live': live } }),
    });
  const sendOutputs = async ({ session, cell, events }: Live): Promise<void> => {
    const outputs = events.flatMap((event) => outputOf(event) ?? []);
    await Promise.all(outputs.map((output) => notify(OUTPUT, { token, session, cell, output })));
  };
  if (progressToken !== undefined && kind === 'person')
    return { onLive: (live) => report('', live), liveSteps: true };
  return {
    onProgress: progressToken === undefined ? undefined : report,
    onLive: token === undefined ? undefined : sendOutputs,
  };
}
