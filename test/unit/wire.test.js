import { expect, it, vi } from 'vitest';
import { decode, encode } from '../../src/kernel/transports/wire.ts';

const frames = encode('key', {
  header: { msg_type: 'execute_result' },
  parent_header: null,
  metadata: null,
  content: { data: { a: 1 } },
});

it('fills in the fields that some kernels leave out', async () => {
  expect(await decode('key', 'iopub', [Buffer.from('topic'), ...frames])).toMatchObject({
    header: { username: '', version: '' },
    parent_header: {},
    content: { data: { a: 1 }, metadata: {}, execution_count: 0 },
  });
});

it('drops what is unsigned, altered, cut short or signed with another key', async () => {
  expect(await decode('other', 'iopub', frames)).toBeUndefined();
  for (const bad of [
    frames.with(1, Buffer.alloc(0)),
    frames.with(5, Buffer.from('{}')),
    frames.slice(0, 4),
    frames.slice(1),
  ]) {
    expect(await decode('key', 'iopub', bad)).toBeUndefined();
  }
});

it('makes way for others while it reads a large message, and only then', async () => {
  const makeWay = vi.fn(async () => {});
  await decode('key', 'iopub', frames, makeWay);
  expect(makeWay).not.toHaveBeenCalled();
  const content = { text: 'é'.repeat(1_000_000) };
  const large = encode('key', { header: {}, parent_header: {}, metadata: {}, content });
  expect((await decode('key', 'iopub', large, makeWay)).content).toEqual(content);
  expect(makeWay).toHaveBeenCalled();
});
