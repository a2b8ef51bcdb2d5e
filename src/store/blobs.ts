/** The files of a cell's displays: images, pages, and forms too large for the journal. */
import fs from 'node:fs';
import path from 'node:path';
import { messageOf } from '../replies/errors/index.js';
import { bytesOf, discard, makePrivateFolder, statOf } from '../util/files.js';
import { choose, textOf, type Attachment } from '../outputs/display.js';
import { clip } from '../outputs/text.js';
import type { Bundle, Display, Form } from '../outputs/types.js';

const INLINE_CHARS = 4096;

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

export class Blobs {
  constructor(
    private readonly folder: string,
    private readonly limit: () => number,
    readonly used = { next: 1, bytes: 0 },
  ) {}

  /** Saves what a display needs on disk, and returns the rest, with at most `mostChars` of text. */
  store(data: Bundle, metadata: Bundle, mostChars: number): Display {
    const chosen = choose(data, metadata);
    const clipped = clip(chosen.text, mostChars);
    const display: Display = { text: clipped.text, mime: chosen.mime, forms: {} };
    const stem = `display-${this.used.next++}`;
    const attach = ({ form, mime, extension, bytes }: Attachment): string => {
      const file = this.save(`${stem}.${extension}`, bytes);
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
          file: this.save(`${stem}.txt`, Buffer.from(chosen.text)),
        };
      }
      for (const [index, [mime, value]] of Object.entries(data).entries()) {
        const isJson = /json$/.test(mime);
        const text = isJson ? JSON.stringify(value) : textOf(value);
        if (text.length <= INLINE_CHARS) display.forms[mime] = { value: isJson ? value : text };
        else if (display.clipped && text === chosen.text)
          display.forms[mime] = { file: display.clipped.file, as: 'text' };
        else
          display.forms[mime] = {
            file: this.save(`${stem}.${index}.form`, Buffer.from(text)),
            as: isJson ? 'json' : 'text',
          };
      }
    } catch (error) {
      display.text += ` [not saved: ${messageOf(error)}]`;
    }
    const described = JSON.stringify(metadata).length;
    if (described > 2 && described <= INLINE_CHARS) display.metadata = metadata;
    return display;
  }

  /** Takes account of a display that an earlier process stored. */
  recount(display: Display): void {
    this.used.next += 1;
    for (const file of filesOf(display)) this.used.bytes += statOf(path.join(this.folder, file))?.size ?? 0;
  }

  remove(display: Display): void {
    for (const name of filesOf(display)) {
      const file = path.join(this.folder, name);
      this.used.bytes -= statOf(file)?.size ?? 0;
      discard(file);
    }
  }

  private save(name: string, bytes: Buffer): string {
    if (this.used.bytes + bytes.length > this.limit())
      throw new Error("the cell's output is past its disk limit");
    fs.writeFileSync(path.join(makePrivateFolder(this.folder), name), bytes, { mode: 0o600 });
    this.used.bytes += bytes.length;
    return name;
  }
}
