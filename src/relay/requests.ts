/**
 * Reads a client's JSON-RPC messages, and makes the error for each that cannot be served. The MCP
 * SDK drops those without an answer. The relay uses this too, so it does not import the SDK.
 */
import { isUtf8 } from 'node:buffer';
import type { Readable } from 'node:stream';
import type { Options } from '../config/settings.js';
import { problems, type Problem } from '../replies/errors/index.js';
import { isRecord, parseJson, recordOf } from '../util/values.js';
import { RequestBytes } from './request-bytes.js';

export const RPC_CODES = {
  parseError: -32700,
  invalidRequest: -32600,
  invalidParams: -32602,
  internalError: -32603,
};

export interface RpcError {
  jsonrpc: '2.0';
  id: string | number | null;
  error: { code: number; message: string; data: Problem };
}

export interface Parsed {
  text: string;
  value: unknown;
}

export interface Line {
  text: string;
  message: Record<string, unknown>;
}

const MEMBERS: readonly string[] = ['jsonrpc', 'id', 'method', 'params'];
/** A longer batch gets one error, so that the answer stays small. */
export const MAX_BATCH = 100;
/** One call of `upload_files` may carry many files. */
const UPLOAD_LINE_BYTES = 128 << 20;
/** JSON may write a byte as `\u0000`. */
const MAX_ESCAPE_BYTES = 6;
const NEWLINE = 0x0a;

/** Leaves room for the largest arguments that the other limits allow. */
function maxLineBytes(options: Options): number {
  return Math.max(
    options.maxBodyBytes,
    MAX_ESCAPE_BYTES * (options.maxCodeBytes + options.maxInputsBytes),
    options.toolsets.includes('files') ? UPLOAD_LINE_BYTES : 0,
  );
}

/** A number that parsing may have rounded could be another request's id, so it is not sent back. */
export function answerableId(id: unknown): RpcError['id'] {
  const isExact = typeof id === 'number' && Math.abs(id) <= Number.MAX_SAFE_INTEGER;
  return typeof id === 'string' || isExact ? id : null;
}

export function rpcError(id: unknown, code: number, problem: Problem): RpcError {
  const message = `${problem.message} ${problem.hint}`;
  return { jsonrpc: '2.0', id: answerableId(id), error: { code, message, data: problem } };
}

export function parseRequest(bytes: RequestBytes): Parsed | RpcError {
  const { whole } = bytes;
  if (!whole) {
    const { id, size, limit } = bytes;
    const problem = size > limit ? problems.requestTooLarge(size, limit) : problems.tooManyValues();
    return rpcError(id, RPC_CODES.invalidRequest, problem);
  }
  const text = whole.toString().replace(/^\uFEFF/, '');
  const value = parseJson(text);
  if (value !== undefined && isUtf8(whole)) return { text, value };
  const fault = value === undefined ? 'it is not JSON' : 'it is not UTF-8';
  return rpcError(recordOf(value).id, RPC_CODES.parseError, problems.badRequest(fault));
}

/** Undefined for a request, a notification, and anything meant as a response, which is never answered. */
export function envelopeError(value: unknown): RpcError | undefined {
  const fault = envelopeFault(value);
  return fault === undefined
    ? undefined
    : rpcError(recordOf(value).id, RPC_CODES.invalidRequest, problems.badRequest(fault));
}

function envelopeFault(value: unknown): string | undefined {
  if (!isRecord(value)) return 'it is not an object';
  const { jsonrpc, id, method, params } = value;
  if (method === undefined && ('result' in value || 'error' in value)) return undefined;
  if (jsonrpc !== '2.0') return '"jsonrpc" must be "2.0"';
  if (typeof method !== 'string') return '"method" must be a string';
  if (id !== undefined && typeof id !== 'string' && !Number.isSafeInteger(id))
    return '"id" must be a string, or a whole number below 2^53';
  if (params === null || (params !== undefined && typeof params !== 'object'))
    return '"params" must be an object, or be left out';
  if (Object.keys(value).some((key) => !MEMBERS.includes(key)))
    return `it may have only the members ${MEMBERS.join(', ')}`;
  return undefined;
}

/** An error for each request of a batch that is refused whole, or one for all if there is no such request. */
export function batchErrors(batch: unknown[], fault: string): RpcError | RpcError[] {
  const refuse = (id: unknown): RpcError =>
    rpcError(id, RPC_CODES.invalidRequest, problems.badRequest(fault));
  const errors = (batch.length > MAX_BATCH ? [] : batch).flatMap((each) => {
    const { id, method } = recordOf(each);
    return envelopeError(each) ?? (id !== undefined && method !== undefined ? refuse(id) : []);
  });
  return errors.length > 0 ? errors : refuse(null);
}

/** Passes each line of a stream to `accept`, or its error to `refuse`. Blank lines are skipped. */
export function onRequests(
  stream: Readable,
  options: Options,
  accept: (line: Line) => void,
  refuse: (answer: RpcError | RpcError[]) => void,
): void {
  const limit = maxLineBytes(options);
  let bytes = new RequestBytes(limit, options);
  const endLine = (): void => {
    const line = bytes;
    bytes = new RequestBytes(limit, options);
    if (line.size < 100 && line.whole?.toString().trim() === '') return;
    const parsed = parseRequest(line);
    if ('error' in parsed) return void refuse(parsed);
    const { text, value } = parsed;
    const error = Array.isArray(value) ? batchErrors(value, 'it is part of a batch') : envelopeError(value);
    if (error) refuse(error);
    else accept({ text, message: recordOf(value) });
  };
  stream.on('end', endLine).on('data', (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      bytes.add(chunk.subarray(start, end));
      start = end + 1;
      endLine();
    }
    if (start < chunk.length) bytes.add(chunk.subarray(start));
  });
}
