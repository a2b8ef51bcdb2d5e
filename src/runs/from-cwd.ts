/** Loaded ahead of a JavaScript snippet, so that its imports are found as if it lay in its working folder. */
import Module, { createRequire, register } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  const [main = '', here] = [process.argv[1], path.resolve('main.js')];
  const fromHere = createRequire(here);
  // eslint-disable-next-line @typescript-eslint/unbound-method
  const own = Module.prototype.require;
  Module.prototype.require = function (this: Module, id: string): unknown {
    return this.filename === main ? fromHere(id) : own.call(this, id);
  };
  const [from, to] = [main, here].map((file) => JSON.stringify(pathToFileURL(file).href));
  const hook = `export const resolve = (id, context, next) => next(id, context.parentURL === ${from ?? ''} ? { ...context, parentURL: ${to ?? ''} } : context)`;
  register(`data:text/javascript,${encodeURIComponent(hook)}`);
}
