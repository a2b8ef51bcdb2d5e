/** The form of a display that a report shows. */
import path from 'node:path';
import type { Display } from '../../outputs/types.js';
import type { Piece } from '../../render/pieces.js';
import { PLOTLY } from '../../render/plotly.js';

const BEST_FIRST = [
  [PLOTLY, 'plotly'],
  ['text/latex', 'latex'],
  ['image', 'picture'],
  ['text/html', 'html'],
  ['text/markdown', 'markdown'],
] as const;

export type FormKind = (typeof BEST_FIRST)[number][1];

export function formOf<Kind>(
  { forms }: Display,
  mime: string,
  folder: string,
  kind: Kind,
): Piece<Kind> | undefined {
  const form = forms[mime];
  if (!form) return undefined;
  if ('file' in form) return { kind, file: path.join(folder, form.file) };
  return { kind, text: typeof form.value === 'string' ? form.value : JSON.stringify(form.value ?? null) };
}

/** Undefined if it has only text. */
export function bestForm(display: Display, folder: string): Piece<FormKind> | undefined {
  const { image, forms } = display;
  for (const [mime, kind] of BEST_FIRST) {
    if (kind === 'picture' && image !== undefined) return { kind, file: path.join(folder, image) };
    // Beside HTML, LaTeX is a table or a document, and no formula.
    if (mime in forms && !(kind === 'latex' && 'text/html' in forms))
      return formOf(display, mime, folder, kind);
  }
  return undefined;
}

/** What a plotting call returns beside its picture, which tells a reader nothing. */
export function isPlotHandle({ result, text }: Display): boolean {
  return (
    result === true && /^((\[|array\(\[+)?<(Axes|matplotlib\.|seaborn\.|BarContainer)|Text\()/.test(text)
  );
}
