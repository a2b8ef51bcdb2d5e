/**
 * A program of its own, the compiler of JavaScript and TypeScript snippets. It checks syntax and
 * not types. Given a second path, it writes the code there with its types taken out.
 */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import vm from 'node:vm';
import { transform } from 'sucrase';

/** Node takes a file for a module when it does not parse as a script. */
function syntaxFault(code: string, name: string): string {
  try {
    vm.compileFunction(code);
    return '';
  } catch {
    const check = spawnSync(process.execPath, ['--input-type=module', '--check'], {
      input: code,
      encoding: 'utf8',
    });
    return check.status === 0
      ? ''
      : check.stderr.replace('[stdin]', name) || 'The syntax could not be checked.';
  }
}

function compile(source: string, target: string | undefined): string {
  const name = path.basename(source);
  const code = fs.readFileSync(source, 'utf8');
  if (target === undefined) return syntaxFault(code, name);
  if (/^\s*(export\s+)?namespace\s+[\w.]+\s*\{/m.test(code))
    return `${name}: namespaces are not supported; use a plain object.`;
  try {
    const plain = transform(code, {
      transforms: ['typescript'],
      disableESTransforms: true,
      filePath: name,
    }).code;
    fs.writeFileSync(target, plain);
    return syntaxFault(plain, name);
  } catch (error) {
    return error instanceof Error ? error.message : String(error);
  }
}

const fault = compile(process.argv[2] ?? '', process.argv[3]);
process.stderr.write(fault);
process.exitCode = fault ? 1 : 0;
