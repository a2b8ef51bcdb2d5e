/** Gathers the bytes of one JSON-RPC message. Past a limit on its bytes or its values it keeps only the id, which the error needs. */
import type { Options } from '../config/settings.js';
import { parseJson } from '../util/values.js';

const [QUOTE, COMMA, BACKSLASH] = [0x22, 0x2c, 0x5c];
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
const MAX_MEMBER_BYTES = 1024;
/** A smaller message comes in a chunk or two, and is not scanned. */
const SCAN_FROM_BYTES = 1 << 17;

const MIN_VALUES = 1_000_000;
/** The SDK checks and copies each member down to a tool's arguments several times, so those count for more. */
const CHECKED = { depth: 3, weight: 20 };

/** Reading JSON costs time and memory by its values, more than by its bytes. Any allowed `inputs` has fewer. */
function maxValues({ maxInputsBytes }: Options): number {
  return Math.max(MIN_VALUES, maxInputsBytes);
}

/** Counts JSON's values and finds its top-level `id`, in constant memory. The SDK's clients put that last. */
class JsonScanner {
  id: unknown;
  values = 0;
  private depth = 0;
  private inString = false;
  private escaped = false;
  /** The start of the top-level member that is being read. */
  private readonly member = Buffer.alloc(MAX_MEMBER_BYTES);
  private length = 0;

  scan(chunk: Buffer): void {
    for (let index = 0; index < chunk.length; index += 1) {
      const byte = chunk[index] ?? 0;
      if (this.escaped) this.escaped = false;
      else if (byte === QUOTE) this.inString = !this.inString;
      else if (this.inString) this.escaped = byte === BACKSLASH;
      else if (this.isBoundary(byte)) {
        this.endMember();
        continue;
      }
      if (this.length < MAX_MEMBER_BYTES) this.member[this.length++] = byte;
    }
  }

  private isBoundary(byte: number): boolean {
    if (byte === OPEN_LIST || byte === OPEN_OBJECT || byte === COMMA)
      this.values += this.depth <= CHECKED.depth ? CHECKED.weight : 1;
    if (byte === OPEN_LIST || byte === OPEN_OBJECT) return ++this.depth === 1;
    if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) return --this.depth === 0;
    return byte === COMMA && this.depth === 1;
  }

  private endMember(): void {
    const isWhole = this.length < MAX_MEMBER_BYTES;
    if (this.id === undefined && isWhole && this.length >= '"id":0'.length) {
      const value = /^\s*"id"\s*:(.*)$/s.exec(this.member.toString('utf8', 0, this.length))?.[1];
      if (value !== undefined) this.id = parseJson(value) ?? null;
    }
    this.length = 0;
  }
}

export class RequestBytes {
  size = 0;
  private parts: Buffer[] = [];
  private scanner: JsonScanner | undefined;

  constructor(
    readonly limit: number,
    private readonly options: Options,
  ) {}

  get isOverLimit(): boolean {
    return this.size > this.limit || (this.scanner?.values ?? 0) > maxValues(this.options);
  }

  /** Undefined if the message is over a limit. */
  get whole(): Buffer | undefined {
    return this.isOverLimit ? undefined : Buffer.concat(this.parts);
  }

  /** The id of a message that is over the limit. */
  get id(): unknown {
    return this.scanner?.id;
  }

  add(chunk: Buffer): void {
    this.size += chunk.length;
    // Each chunk is scanned as it comes, so that reaching the limit costs no long turn.
    if (!this.scanner && this.size > Math.min(this.limit, SCAN_FROM_BYTES)) {
      this.scanner = new JsonScanner();
      for (const part of this.parts) this.scanner.scan(part);
    }
    this.scanner?.scan(chunk);
    if (this.isOverLimit) this.parts = [];
    else this.parts.push(chunk);
  }
}
