/** The REST side of a Jupyter Server, JupyterHub or gateway. */
import { ServerConnection } from '@jupyterlab/services/lib/serverconnection.js';
import { fail, messageOf, problems } from '../../../replies/errors/index.js';
import { codeOf } from '../../../util/files.js';
import { parseJson, recordOf, stringOf } from '../../../util/values.js';

const TIMEOUT_MS = 10_000;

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
    const { name, url, token } = this;
    if (token === undefined) fail(problems.noToken(name, "this client's settings"));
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
      fail(problems.remoteDown(name, url, this.scrubbed(codeOf(inner) || messageOf(inner))));
    }
    if (status === 404) return undefined;
    if (status === 204) return {};
    const parsed = parseJson(text);
    if (status < 300)
      return parsed ?? fail(problems.remoteDown(name, url, 'what answers there is not a Jupyter API'));
    const { message, reason } = recordOf(parsed);
    const said = this.scrubbed(`HTTP ${status} ${stringOf(message) || stringOf(reason)}`)
      .slice(0, 500)
      .trim();
    if (status === 401 || status === 403 || status < 400) fail(problems.remoteRefused(name, said));
    fail(
      [424, 502, 503, 504].includes(status)
        ? problems.remoteDown(name, url, said)
        : problems.remoteFailed(name, said),
    );
  }

  private scrubbed(text: string): string {
    return this.token ? text.replaceAll(this.token, '****') : text;
  }
}
