/** kernelmux as a library. See docs/library.md. */
export { connect } from './library/connect.js';
export type { ConnectOptions } from './library/schema-types.js';
export { KernelmuxError } from './library/error.js';
export type { CallOptions, Image, Input, Kernelmux, MethodName, Output, Result } from './library/types.js';
