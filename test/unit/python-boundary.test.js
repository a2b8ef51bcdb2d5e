// What the TypeScript and the Python must agree on, and what the Python may use of ipykernel and IPython.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import * as z from 'zod';
import { programIn, root } from '../../scripts/cache.js';
import { TESTED, withKernelPackages } from '../../src/envs/versions.ts';
import { FAILURE_REPLY, GREETING, METHODS, PROTOCOL_VERSION } from '../../src/kernel/protocol.ts';

const kernels = path.join(root, 'kernels');

function python(script, ...args) {
  return execFileSync(
    programIn('envs/data', 'python'),
    ['-B', path.join(import.meta.dirname, script), ...args],
    {
      env: { PYTHONPATH: kernels },
      encoding: 'utf8',
    },
  );
}

/** A JSON Schema in the notation of python_protocol.py. */
function shape(schema) {
  if (schema.anyOf) return { anyOf: schema.anyOf.map(shape) };
  if (Array.isArray(schema.type)) return { anyOf: schema.type };
  if (schema.enum || 'const' in schema) return { oneOf: schema.enum ?? [schema.const] };
  if (schema.type === 'array') return { list: shape(schema.items) };
  if (schema.type !== 'object') return schema.type ?? 'any';
  if (!schema.properties) return { map: shape(schema.additionalProperties) };
  const keyOf = (name) => (schema.required?.includes(name) ? name : `${name}?`);
  return Object.fromEntries(
    Object.entries(schema.properties).map(([name, field]) => [keyOf(name), shape(field)]),
  );
}

const onTheWire = (type) => shape(z.toJSONSchema(type, { io: 'input' }));

it('declares the same protocol in TypeScript and in Python', () => {
  const methods = Object.entries(METHODS).map(([name, { params, result }]) => [
    name,
    { params: onTheWire(params), result: onTheWire(result) },
  ]);
  expect(JSON.parse(python('python_protocol.py')).protocol).toEqual({
    version: PROTOCOL_VERSION,
    methods: Object.fromEntries(methods),
    failure: onTheWire(FAILURE_REPLY),
    greeting: onTheWire(GREETING),
  });
});

describe('the tested range', () => {
  const namesOf = (packages) =>
    withKernelPackages(packages).map((each) => each.replace(/>=.*,<.*/, ' in range'));

  it('is the same in TypeScript and in Python', () => {
    expect(JSON.parse(python('python_protocol.py')).tested).toEqual(TESTED);
  });

  it.each(['ipykernel', 'ipykernel-extras==1', 'numpy<2'])('applies beside %s', (name) => {
    expect(namesOf([name])).toEqual(['ipykernel in range', 'ipython in range', name]);
  });

  it.each(['IPython==9.0', 'ipython[all] < 8', 'ipython @ file:///a.whl'])('gives way to %s', (name) => {
    expect(namesOf([name])).toEqual(['ipykernel in range', name]);
  });
});

describe("ipykernel's and IPython's private parts", () => {
  it('appear only in compat.py, each with a probe', () => {
    expect(python('python_boundary.py', kernels)).toBe('');
  });

  it('are noticed however they are reached', () => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'kmx-'));
    onTestFinished(() => fs.rmSync(folder, { recursive: true }));
    const lines = [
      'from ipykernel._version import version_info',
      'from ipykernel.ipkernel import IPythonKernel as Base',
      'kernel._publish_status("idle")',
      'getattr(shell, "_showtraceback")',
      'app.iopub_thread',
      'class Kernel(Base):',
      '    def _input_request(self): return self._parent_ident',
      'class Ours:',
      '    def _input_request(self): return self._parent_ident',
    ];
    fs.writeFileSync(path.join(folder, 'other.py'), lines.join('\n'));
    fs.writeFileSync(path.join(folder, 'compat.py'), 'shell._showtraceback\nkernel._publish_status');
    expect(python('python_boundary.py', folder).trim().split('\n')).toEqual([
      'compat.py:2 _publish_status',
      'other.py:1 ipykernel._version.version_info',
      'other.py:3 _publish_status',
      'other.py:4 _showtraceback',
      'other.py:5 iopub_thread',
      'other.py:7 _input_request',
      'other.py:7 _parent_ident',
    ]);
  });
});
