/// <reference lib="esnext.disposable" preserve="true" />
/** The library's public types. */
import type { Methods } from './schema-types.js';

export type MethodName = keyof Methods;

/** A method's first argument, such as `Input<'execute'>`. */
export type Input<Name extends MethodName> = Methods[Name]['input'];

/** What a method resolves with, such as `Result<'listSessions'>`. */
export type Result<Name extends MethodName> = Methods[Name]['result'] & {
  /** The images that came with the reply, in order. Absent if there are none. */
  images?: Image[];
};

export interface Image {
  /** `image/png` or `image/jpeg`. */
  mime: string;
  base64: string;
}

/** A piece of a cell's output, as it is produced. */
export interface Output {
  session: string;
  cell: number;
  type: 'stdout' | 'stderr' | 'display' | 'result' | 'error';
  text: string;
}

export interface CallOptions {
  /** Ends the call, which rejects with the signal's reason. A cell that this call sent is interrupted. */
  signal?: AbortSignal;
  /** Gets the output while the call waits. The result has it too. */
  onOutput?: (output: Output) => void;
}

/** One method for each tool. The input can be left out where none of it is required. */
export type ToolMethods = {
  [Name in keyof Methods]: Record<string, never> extends Input<Name>
    ? (input?: Input<Name>, options?: CallOptions) => Promise<Result<Name>>
    : (input: Input<Name>, options?: CallOptions) => Promise<Result<Name>>;
};

export interface Kernelmux extends ToolMethods {
  /** Disconnects. Sessions go on, unless the connection is ephemeral. Unanswered calls reject. */
  close: () => Promise<void>;
  /** The same as `close`, for `await using`. */
  [Symbol.asyncDispose]: () => Promise<void>;
}
