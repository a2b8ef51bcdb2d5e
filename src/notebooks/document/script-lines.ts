/** The parts of a `# %%` script, which its reader and its writer share. */

export const PERCENT = /^#\s*%%/;
export const TYPE = /\s*\[(markdown|md|raw)\]|<(markdown)cell>/;
/** What must stay at the top: `#!`, an encoding, and the blocks of jupytext and PEP 723. */
export const HEADER =
  /^(#!.*\n)?(#.*coding[:=].*\n)?(# Databricks notebook source\n)?(\n*# (---|\/\/\/ \w+)\n(#.*\n)*?# (---|\/\/\/)\n)*\n*/;
/** jupytext can also keep Markdown in a string. */
export const QUOTED = /^([rR]?("""|''')\n?)((?:(?!\2)[^])*?)(\n?\2)$/;

export interface Line {
  text: string;
  /** Empty for a last line that has none. */
  end: string;
}

/** A cell's lines. `before` and `after` are blank. Only the first cell can lack a mark. */
export interface Block {
  mark?: Line;
  before: Line[];
  body: Line[];
  after: Line[];
}

export const isBlank = ({ text }: Line): boolean => text.trim() === '';
export const textOf = (lines: Line[]): string => lines.map(({ text }) => text).join('\n');
