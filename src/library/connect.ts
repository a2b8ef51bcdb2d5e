/** Builds the object that `connect` returns: a method for each tool, and `close`. */
import { setMaxListeners } from 'node:events';
import { packageFile } from '../config/installation.js';
import type { RequestOptions } from '../relay/client.js';
import {
  fail,
  KernelmuxError as InternalError,
  messageOf,
  problemOf,
  problems,
} from '../replies/errors/index.js';
import { readJson } from '../util/files.js';
import { abortable, eitherOf } from '../util/time.js';
import { isRecord, listOf, recordOf, stringOf } from '../util/values.js';
import type { ConnectOptions } from './schema-types.js';
import { KernelmuxError } from './error.js';
import { readConnectOptions } from './options.js';
import { ephemeralServer, sharedServer, type Server } from './servers.js';
import type { CallOptions, Image, Kernelmux, Output, ToolMethods } from './types.js';

/**
 * Connects to the supervisor, and starts it if none runs. With `ephemeral`, starts a private server
 * whose kernels end on `close`.
 */
export async function connect(options: ConnectOptions = {}): Promise<Kernelmux> {
  const server = await open(options).catch((error: unknown) => {
    throw new KernelmuxError(problemOf(error));
  });
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= server.close());
  const follow = signalFollower();
  const methodFor =
    (tool: string) =>
    async (input: unknown = {}, callOptions: CallOptions = {}): Promise<object> => {
      try {
        if (closing) fail(problems.connectionClosed());
        const { signal, onOutput } = requestOptions(callOptions);
        return await call(server, tool, copyInput(input), { signal: signal && follow(signal), onOutput });
      } catch (error) {
        // A signal's reason and an error thrown by `onOutput` are the caller's own, and pass unchanged.
        throw error instanceof InternalError ? new KernelmuxError(error.problem) : error;
      }
    };
  const methods = Object.fromEntries(toolNames().map((tool) => [camelCase(tool), methodFor(tool)]));
  return { ...(methods as ToolMethods), close, [Symbol.asyncDispose]: close };
}

async function open(given: unknown): Promise<Server> {
  const { options, hello } = readConnectOptions(given);
  const server = options.ephemeral ? ephemeralServer(hello) : sharedServer(options.home, hello);
  await server.client();
  return server;
}

/** From the listing that the build saved, since the declarations would bring the whole server with them. */
function toolNames(): string[] {
  return listOf(readJson(packageFile('dist', 'tools.json'))).map((tool) => stringOf(recordOf(tool).name));
}

function camelCase(name: string): string {
  return name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** Calls listen on a copy of the caller's signal, since Node prints a warning at the eleventh listener. */
function signalFollower(): (signal: AbortSignal) => AbortSignal {
  const copies = new WeakMap<AbortSignal, AbortSignal>();
  return (signal) => {
    const copy = copies.get(signal) ?? eitherOf(signal);
    setMaxListeners(0, copy);
    copies.set(signal, copy);
    return copy;
  };
}

async function call(server: Server, tool: string, args: object, request: RequestOptions): Promise<object> {
  const connecting = server.client().catch((error: unknown) => fail(problemOf(error)));
  const client = await abortable(connecting, request.signal);
  const { structuredContent: result, content } = await client.callTool<object>(tool, args, request);
  const images = content.flatMap((block): Image[] =>
    block.type === 'image' ? [{ mime: block.mimeType, base64: block.data }] : [],
  );
  return images.length > 0 ? { ...result, images } : result;
}

/** A copy, because the caller may change the input before it is sent. */
function copyInput(input: unknown): object {
  const refuse = (fault: string): never =>
    fail(
      problems.badArgument(
        'input',
        fault,
        "an object of the tool's parameters, with values that JSON can hold.",
      ),
    );
  if (!isRecord(input)) refuse('must be an object');
  try {
    return recordOf(JSON.parse(JSON.stringify(input)));
  } catch (error) {
    return refuse(`cannot be sent as JSON (${messageOf(error)})`);
  }
}

function requestOptions(options: CallOptions): RequestOptions {
  const refuse = (fault: string): never =>
    fail(
      problems.badArgument(
        'options',
        fault,
        "signal, an AbortSignal, and onOutput, a function. A tool's parameters go in the first argument.",
      ),
    );
  if (!isRecord(options)) refuse('must be an object');
  const { signal, onOutput, ...others } = options;
  for (const name of Object.keys(others)) refuse(`cannot hold ${name}`);
  if (signal && !(signal instanceof AbortSignal)) refuse('has a signal that is not an AbortSignal');
  if (onOutput && typeof onOutput !== 'function') refuse('has an onOutput that is not a function');
  return {
    signal,
    onOutput:
      onOutput && (({ session, cell, output }) => onOutput({ session, cell, ...recordOf(output) } as Output)),
  };
}
