/** The Jupyter wire format: signed JSON frames. */
import { createHmac, timingSafeEqual } from 'node:crypto';
import { parseJson } from '../../util/values.js';
import { complete, MAX_MESSAGE_BYTES, tooLarge, type Channel, type Message } from '../messages.js';

const MAX_HEADER_BYTES = 10_000;
/** Each step of reading a larger message takes milliseconds. */
const ONE_GO_BYTES = 1_000_000;
const DELIMITER = Buffer.from('<IDS|MSG>');

function sign(key: string, parts: Buffer[]): Buffer {
  const hmac = createHmac('sha256', key);
  for (const part of parts) hmac.update(part);
  return Buffer.from(hmac.digest('hex'));
}

export function encode(key: string, message: Message): Buffer[] {
  const parts = [message.header, message.parent_header, message.metadata, message.content].map((part) =>
    Buffer.from(JSON.stringify(part)),
  );
  return [DELIMITER, sign(key, parts), ...parts];
}

/**
 * Undefined for frames that are not a message signed with this key. One that is too large is not read.
 * A large one is read in steps, with `makeWay` awaited after each.
 */
export async function decode(
  key: string,
  channel: Channel,
  frames: Buffer[],
  makeWay: () => Promise<void>,
): Promise<Message | undefined> {
  const start = frames.findIndex((frame) => frame.equals(DELIMITER));
  const [signature, ...parts] = frames.slice(start + 1, start + 6);
  if (start < 0 || !signature || parts.length < 4) return undefined;
  const bytes = parts.reduce((sum, part) => sum + part.length, 0);
  if (bytes > MAX_MESSAGE_BYTES) {
    // Even its signature would take too long. It can claim only that some request had a large message.
    const [header, parent_header, metadata] = parts.map((part) =>
      part.length > MAX_HEADER_BYTES ? undefined : parseJson(part.toString()),
    );
    return tooLarge(complete(channel, { header, parent_header, metadata }), bytes);
  }
  const isLarge = bytes > ONE_GO_BYTES;
  const expected = sign(key, parts);
  if (signature.length !== expected.length || !timingSafeEqual(signature, expected)) return undefined;
  if (isLarge) await makeWay();
  const [header, parent_header, metadata, content] = parts.map((part) => parseJson(part.toString()));
  if (isLarge) await makeWay();
  return complete(channel, { header, parent_header, metadata, content });
}
