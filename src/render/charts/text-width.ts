/** Each with a width in em. They err on the wide side, as Verdana and DejaVu Sans do, so that labels are not cut. */
const WIDTHS: readonly [RegExp, number][] = [
  [/[\p{M}\u200b]/u, 0],
  [/[ijlI.,:;'|! ]/, 0.31],
  [/[frt()[\]/\\"-]/, 0.41],
  [/[mwMW%@]/, 0.94],
  [/[A-Z]/, 0.69],
  [/[\d$−]/, 0.64],
  [/[=+<>~#&]/, 0.84],
  [/[\u2e80-\u{10ffff}]/u, 1],
];
const USUAL_WIDTH = 0.61;

/** An estimate in pixels, since there is no browser to ask. */
export function textWidth(text: string, fontSize: number, isBold = false): number {
  let width = 0;
  for (const char of text) width += WIDTHS.find(([chars]) => chars.test(char))?.[1] ?? USUAL_WIDTH;
  return width * fontSize * (isBold ? 1.12 : 1);
}
