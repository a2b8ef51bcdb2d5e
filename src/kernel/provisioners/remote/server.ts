/** The REST side of a Jupyter Server, JupyterHub or gateway. */
import { ServerConnection } from '@jupyterlab/services/lib/serverconnection.js';
import { KernelmuxError, messageOf, problemOf } from '../../../replies/errors/index.js';
import { outageProblem } from '../../../replies/errors/kernels.js';
import { codeOf } from '../../../util/files.js';
import { parseJson, recordOf, stringOf } from '../../../util/values.js';
import type { Outage } from '../../types.js';

const TIMEOUT_MS = 10_000;
/** What a proxy or JupyterHub answers when the server behind it is down. */
const GATEWAY_STATUSES = [424, 502, 503, 504];

class OutageError extends KernelmuxError {
  constructor(readonly outage: Outage) {
    super(outageProblem(outage));
  }
}

export function outageOf(error: unknown): Outage {
  return error instanceof OutageError ? error.outage : { kind: 'local', problem: problemOf(error) };
}

export class JupyterServer {
  constructor(
    readonly name: string,
    readonly url: string,
    /** Undefined until a client that has it connects. It is sent only as a header. */
    public token: string | undefined,
  ) {}

  /** The parsed body; undefined if there is no such thing. */
  async request(
    method: string,
    parts: string[],
    body?: object,
    timeoutMs = TIMEOUT_MS,
    query = '',
  ): Promise<unknown> {
    const { name: remote, url, token } = this;
    if (token === undefined) throw new OutageError({ kind: 'noToken', remote });
    const settings = ServerConnection.makeSettings({ baseUrl: url, token, init: {} });
    const init = {
      method,
      body: body && JSON.stringify(body),
      redirect: 'manual',
      signal: AbortSignal.timeout(timeoutMs),
    } as const;
    let cause: unknown;
    const fetchNoting: typeof fetch = (...args) =>
      fetch(...args).catch((error: unknown) => Promise.reject((cause = error) as Error));
    let status: number;
    let text: string;
    try {
      const target = `${settings.baseUrl.replace(/\/?$/, '/')}api/${parts.map(encodeURIComponent).join('/')}${query}`;
      const response = await ServerConnection.makeRequest(target, init, { ...settings, fetch: fetchNoting });
      [status, text] = [response.status, await response.text()];
    } catch (error) {
      const inner = recordOf(cause).cause ?? cause ?? error; // The library drops the reason.
      const detail = this.scrubbed(codeOf(inner) || messageOf(inner));
      throw new OutageError({ kind: 'unreachable', remote, url, detail });
    }
    if (status === 404) return undefined;
    if (status === 204) return {};
    const parsed = parseJson(text);
    if (status < 300) {
      if (parsed === undefined || parsed === null) throw new OutageError({ kind: 'notJupyter', remote, url });
      return parsed;
    }
    const { message, reason } = recordOf(parsed);
    const detail = this.scrubbed(`HTTP ${status} ${stringOf(message) || stringOf(reason)}`)
      .slice(0, 500)
      .trim();
    if (GATEWAY_STATUSES.includes(status))
      throw new OutageError({ kind: 'unreachable', remote, url, detail });
    const refused = status === 401 || status === 403 || status < 400;
    throw new OutageError({ kind: refused ? 'refused' : 'serverError', remote, detail });
  }

  private scrubbed(text: string): string {
    return this.token ? text.replaceAll(this.token, '****') : text;
  }
}
