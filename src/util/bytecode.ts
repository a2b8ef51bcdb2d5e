/** Loads a CommonJS bundle from the bytecode that the build left beside it. Node 20 has no such cache of its own. */
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import vm from 'node:vm';
import { bytesOf } from './files.js';

/** V8 refuses the bytecode of another version, and compiles the source as usual. */
export function loadCompiled(file: string): { exports: unknown; script: vm.Script } {
  const source = `(function (module, require, __dirname) {${fs.readFileSync(file, 'utf8')}\n})`;
  const cachedData = bytesOf(`${file}.cache`);
  const script = new vm.Script(source, {
    filename: file,
    cachedData: cachedData.length > 0 ? cachedData : undefined,
  });
  const module = { exports: {} };
  (script.runInThisContext() as (...args: unknown[]) => void)(
    module,
    createRequire(file),
    path.dirname(file),
  );
  return { exports: module.exports, script };
}
