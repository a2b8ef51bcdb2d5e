/** The body of an MCP request over HTTP, or the JSON-RPC error that refuses it. */
import type { Options } from '../../config/settings.js';
import { RequestBytes } from '../../relay/request-bytes.js';
import {
  answerableId,
  batchErrors,
  envelopeError,
  MAX_BATCH,
  parseRequest,
  RPC_CODES,
  rpcError,
} from '../../relay/requests.js';
import { problems } from '../../replies/errors/index.js';
import { recordOf } from '../../util/values.js';
import { isJson, type HttpContext } from '../http/listen.js';
import { mcpMessage, paramsError } from './transport.js';

export async function readBody(c: HttpContext, options: Options): Promise<{ value: unknown } | Response> {
  const bytes = new RequestBytes(options.maxBodyBytes, options);
  // A body over the limit is still read, for its id and so that the connection can be used again.
  for await (const chunk of c.env.incoming.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    bytes.add(chunk);
    if (bytes.size > Math.max(bytes.limit, options.maxUploadBytes)) break;
  }
  const parsed = parseRequest(bytes);
  if (!isJson(c)) {
    const id = 'error' in parsed ? parsed.id : recordOf(parsed.value).id;
    const error = rpcError(id, RPC_CODES.invalidRequest, problems.wrongMediaType('application/json'));
    return Response.json(error, { status: 415 });
  }
  if ('error' in parsed) return Response.json(parsed, { status: bytes.isOverLimit ? 413 : 400 });
  const error = errorOf(parsed.value);
  return error ? Response.json(error, { status: 400 }) : parsed;
}

/** The SDK serves a sound batch, to the clients whose protocol has them. */
function errorOf(value: unknown): object | undefined {
  if (Array.isArray(value))
    return value.length > 0 && value.slice(0, MAX_BATCH).every(mcpMessage)
      ? undefined
      : batchErrors(value, 'its batch is empty, or has a message that is not valid');
  return envelopeError(value) ?? (mcpMessage(value) ? undefined : paramsError(value));
}

/** The SDK leaves the id out when it refuses a request for its headers or its session. */
export async function withId(response: Response, body: unknown): Promise<Response> {
  const id = answerableId(recordOf(body).id);
  if (response.ok || id === null || !response.headers.get('content-type')?.startsWith('application/json'))
    return response;
  return Response.json({ ...recordOf(await response.json()), id }, response);
}
