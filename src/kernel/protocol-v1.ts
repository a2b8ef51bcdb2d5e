/**
 * Translates for kernels that release 0.1 started, which speak version 1 of the protocol.
 *
 * A request there is `{helper, argument}` and a reply `{answer}`. Arguments and answers may be bare
 * values, a failure is a sentence, and null means both "done" and "no such method".
 */
import { recordOf } from '../util/values.js';
import type { Method, Params } from './protocol.js';

type Content = Record<string, unknown>;

const ARGUMENTS: { [M in Method]?: (params: Params<M>) => unknown } = {
  save: ({ max_unforked_bytes = null, ...rest }) => ({ ...rest, most_bytes: max_unforked_bytes }),
  discard: ({ folder }) => folder,
  inspect: ({ name }) => name,
  refresh: ({ modules }) => modules,
  resend: ({ after }) => after,
  program_result: ({ max_bytes }) => max_bytes,
};

const ANSWERED_WITH_NULL: readonly Method[] = ['ping', 'discard', 'join_threads', 'resend', 'program_answer'];

/** Version 1 has no other way to say so. Its code is released, so these words cannot change. */
const GAVE_WAY = 'it gave way';

export function requestToV1<M extends Method>(method: M, params: Params<M>): Content {
  const convert: ((params: Params<M>) => unknown) | undefined = ARGUMENTS[method];
  return { helper: method, argument: convert ? convert(params) : params };
}

export function replyFromV1(method: Method, { answer }: Content): Content {
  const { failure, cpu_s } = recordOf(answer);
  if (failure === GAVE_WAY) return { failure: { kind: 'gaveWay' }, cpu_s };
  if (failure) return { failure: { kind: 'error', detail: failure }, cpu_s };
  if (answer === null && !ANSWERED_WITH_NULL.includes(method)) return { failure: { kind: 'unsupported' } };
  if (answer === null || answer === true) return { result: { done: true } };
  if (method === 'refresh') return { result: { loaded: answer } };
  if (method === 'program_calls') return { result: { calls: answer } };
  return { result: answer };
}
