import type { Readable } from 'node:stream';

export interface FileInfo {
  /** From the session's folder, with forward slashes. */
  name: string;
  type: 'file' | 'folder' | 'link';
  bytes: number;
  modified: string;
}

/** It must be read or closed. */
export interface OpenFile extends FileInfo {
  /** Its bytes from `start` up to `end`, which closes it. */
  read(start?: number, end?: number): Readable;
  close(): void;
}

/** Some of a folder's entries, in the order of their names. */
export interface Listing {
  entries: FileInfo[];
  /** How many the folder has. */
  total: number;
}

/** A session's folder, here or on a remote server. No name or link leads out of it. */
export interface Folder {
  /** Up to `limit` entries of a folder in it, after the first `offset`; undefined if there is none. */
  list(name: string, limit: number, offset?: number): Promise<Listing | undefined>;
  /** One entry, as a listing has it. */
  find(name: string): Promise<FileInfo | undefined>;
  /** Undefined if there is no such file. */
  open(name: string): Promise<OpenFile | undefined>;
  /** Takes in a file that is whole, all at once. True if it replaced one. */
  put(name: string, draft: string): Promise<boolean>;
  remove(name: string): Promise<void>;
  /** The name as `FileInfo` has it. Refuses one that leads outside. */
  nameOf(given: string): string;
}
