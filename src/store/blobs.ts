/** The files of a cell's displays: images, pages, and forms too large for the journal. */
import fs from 'node:fs';
import path from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { messageOf } from '../replies/errors/index.js';
import { bytesOf, discard, makePrivateFolder, statOf } from '../util/files.js';
import { choose, isJsonType, storable, textOf, type Attachment, type Chosen } from '../outputs/display.js';
import { sniff } from '../render/images.js';
import type { Preview } from '../render/protocol.js';
import { detailOf, type JobOutcome } from '../render/failure.js';
import { previews } from '../replies/errors/previews.js';
import { clip } from '../outputs/text.js';
import { stringOf } from '../util/values.js';
import type { Bundle, Display, Form } from '../outputs/types.js';

const INLINE_CHARS = 4096;
const SLICE_BYTES = 65_536;

export function filesOf(display: Display): Set<string> {
  const forms = Object.values(display.forms).map((form) => ('file' in form ? form.file : undefined));
  return new Set(
    [display.file, display.image, display.clipped?.file, ...forms].filter((file) => file !== undefined),
  );
}

export function readForm(folder: string, form: Form): unknown {
  if ('value' in form) return form.value;
  const bytes = bytesOf(path.join(folder, form.file));
  if (bytes.length === 0) return undefined;
  if (form.as === 'json') return JSON.parse(bytes.toString());
  return bytes.toString(form.as === 'base64' ? 'base64' : 'utf8');
}

/** A form as a notebook holds it, in slices, so that a large one is never whole in memory. None if its file is gone or empty. */
export function* formAsJson(folder: string, mime: string, form: Form): Generator<string> {
  if ('value' in form) {
    if (form.value !== undefined) yield JSON.stringify(storable(mime, form.value));
    return;
  }
  const file = path.join(folder, form.file);
  const stats = statOf(file);
  if (!stats?.isFile() || stats.size === 0) return;
  const decoder = new StringDecoder(form.as === 'base64' ? 'base64' : 'utf8');
  const quote = form.as === 'json' && isJsonType(mime) ? '' : '"';
  const escaped = (text: string): string =>
    quote && form.as !== 'base64' ? JSON.stringify(text).slice(1, -1) : text;
  const slice = Buffer.allocUnsafe(Math.min(stats.size, SLICE_BYTES));
  const descriptor = fs.openSync(file, 'r');
  try {
    yield quote;
    for (let size; (size = fs.readSync(descriptor, slice)) > 0;)
      yield escaped(decoder.write(slice.subarray(0, size)));
    yield escaped(decoder.end()) + quote;
  } finally {
    fs.closeSync(descriptor);
  }
}

export class Blobs {
  constructor(
    private readonly cell: number,
    private readonly folder: string,
    private readonly limit: () => number,
    readonly used = { next: 1, bytes: 0 },
  ) {}

  /** Saves what a display needs on disk, and returns the rest, with at most `mostChars` of text. */
  store(data: Bundle, metadata: Bundle, mostChars: number): Display {
    const key = this.used.next++;
    const written = new Map<string, string>();
    const jsonOf = (mime: string): string => {
      const json = written.get(mime) ?? JSON.stringify(data[mime]);
      written.set(mime, json);
      return json;
    };
    let chosen: Chosen;
    let described: number;
    try {
      chosen = choose(data, metadata, jsonOf);
      described = JSON.stringify(metadata).length;
    } catch (error) {
      // JSON can be nested deeper than it can be written out again.
      return { text: previews.unreadable(detailOf(error)), forms: {} };
    }
    const clipped = clip(chosen.text, mostChars);
    const display: Display = { text: clipped.text, mime: chosen.mime, forms: {} };
    const stem = `display-${key}`;
    const attach = ({ form, mime, extension, content }: Attachment): string => {
      const file = this.save(`${stem}.${extension}`, content);
      if (form) display.forms[mime] = { file, as: /svg|html/.test(mime) ? 'text' : 'base64' };
      data = Object.fromEntries(Object.entries(data).filter(([key]) => key !== form));
      Object.assign(display, { file, mime });
      return file;
    };
    try {
      if (chosen.image) display.image = attach(chosen.image);
      if (chosen.document) attach(chosen.document);
      if (clipped.omitted > 0) {
        display.clipped = {
          omitted: clipped.omitted,
          file: this.save(`${stem}.txt`, chosen.text),
        };
      }
      for (const [index, [mime, value]] of Object.entries(data).entries()) {
        const isJson = /json$/.test(mime);
        const text = isJson ? jsonOf(mime) : stringOf(storable(mime, value));
        if (text.length <= INLINE_CHARS) display.forms[mime] = { value: isJson ? value : text };
        else if (display.clipped && text === chosen.text)
          display.forms[mime] = { file: display.clipped.file, as: 'text' };
        else
          display.forms[mime] = {
            file: this.save(`${stem}.${index}.form`, text),
            as: isJson ? 'json' : 'text',
          };
      }
      if (chosen.pending) {
        display.pending = { key, ...chosen.pending };
        display.text = previews.notReady(chosen.pending.kind, this.cell);
      }
    } catch (error) {
      display.text += ` [not saved: ${messageOf(error)}]`;
    }
    if (described > 2 && described <= INLINE_CHARS) display.metadata = metadata;
    return display;
  }

  /** A pending display with its text, and with its picture if it is a chart. HTML whose text does not tell all is left as a page to open. */
  complete({ pending, ...rest }: Display, outcome: JobOutcome<Preview>, mostChars: number): Display {
    if (!pending) return rest;
    const stem = `display-${pending.key}`;
    let text: string;
    if ('failure' in outcome) text = previews.failed(pending.kind, outcome.failure);
    else if (outcome.result.isCut) text = `${outcome.result.text}\n${previews.cut}`;
    else text = outcome.result.text || (rest.file ? previews.noText : '');
    const clipped = clip(text, mostChars);
    const display: Display = { ...rest, text: clipped.text };
    const source = pending.kind === 'html' && display.forms[pending.form];
    try {
      if (source && !display.file && ('failure' in outcome || outcome.result.isCut)) {
        display.file = this.save(`${stem}.html`, textOf(readForm(this.folder, source)));
        display.mime = 'text/html';
      }
      const { page, picture }: Partial<Preview> = 'result' in outcome ? outcome.result : {};
      if (page !== undefined) {
        display.file = this.save(`${stem}.page.html`, page);
        display.mime = 'text/html';
      }
      if (picture) {
        const bytes = Buffer.from(picture.bytes);
        display.image = this.save(`${stem}.${sniff(bytes)?.extension ?? 'png'}`, bytes);
        display.drawn = picture.notes;
      }
      if (clipped.omitted > 0)
        display.clipped = { omitted: clipped.omitted, file: this.save(`${stem}.txt`, text) };
    } catch (error) {
      display.text += ` [not saved: ${messageOf(error)}]`;
    }
    return display;
  }

  /** Takes account of a display that an earlier process stored, or completed from `before`. */
  recount(display: Display, before?: Display): void {
    if (!before) this.used.next += 1;
    const counted = before ? filesOf(before) : new Set();
    for (const file of filesOf(display))
      if (!counted.has(file)) this.used.bytes += statOf(path.join(this.folder, file))?.size ?? 0;
  }

  remove(display: Display): void {
    for (const name of filesOf(display)) {
      const file = path.join(this.folder, name);
      this.used.bytes -= statOf(file)?.size ?? 0;
      discard(file);
    }
  }

  /** Text is given as it is, since a Buffer of it would be held until the next collection. */
  private save(name: string, content: Buffer | string): string {
    const bytes = Buffer.byteLength(content);
    if (this.used.bytes + bytes > this.limit()) throw new Error("the cell's output is past its disk limit");
    fs.writeFileSync(path.join(makePrivateFolder(this.folder), name), content, { mode: 0o600 });
    this.used.bytes += bytes;
    return name;
  }
}
