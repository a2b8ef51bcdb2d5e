import { expect, it } from 'vitest';
import { decode, encode } from '../../src/kernel/transports/wire.ts';

const frames = encode('key', {
  header: { msg_type: 'execute_result' },
  parent_header: null,
  metadata: null,
  content: { data: { a: 1 } },
});

it('fills in the fields that some kernels leave out', () => {
  expect(decode('key', 'iopub', [Buffer.from('topic'), ...frames])).toMatchObject({
    header: { username: '', version: '' },
    parent_header: {},
    content: { data: { a: 1 }, metadata: {}, execution_count: 0 },
  });
});

it('drops what is unsigned, altered, cut short or signed with another key', () => {
  expect(decode('other', 'iopub', frames)).toBeUndefined();
  for (const bad of [
    frames.with(1, Buffer.alloc(0)),
    frames.with(5, Buffer.from('{}')),
    frames.slice(0, 4),
    frames.slice(1),
  ]) {
    expect(decode('key', 'iopub', bad)).toBeUndefined();
  }
});
