/** What is said in the place of a preview that a worker has not made. */
import type { JobFailure } from '../../render/failure.js';
import { size } from '../../util/format.js';

const NOUNS = { text: 'output', html: 'HTML', plotly: 'Plotly figure', vega: 'chart', script: 'Bokeh plot' };
type Kind = keyof typeof NOUNS;

export function failureInWords(failure: JobFailure): string {
  switch (failure.kind) {
    case 'time':
      return `it took more than ${failure.seconds} s`;
    case 'memory':
      return `it needed more than ${size(failure.bytes)} of memory`;
    case 'crash':
      return 'the process that worked on it crashed';
    case 'invalid':
    case 'unavailable':
      return failure.detail;
  }
}

export const previews = {
  notReady: (kind: Kind, cell: number) =>
    `[The preview of this ${NOUNS[kind]} is not ready yet. Call wait with cell ${cell} for it.]`,
  failed: (kind: Kind, failure: JobFailure) =>
    `[This ${NOUNS[kind]} could not be shown as text: ${failureInWords(failure)}.]`,
  cut: '[The text ends here; the saved file has the rest.]',
  noText: 'HTML that needs a browser',
  unreadable: (detail: string) => `[This output could not be shown: ${detail}.]`,
  skipped: (kind: Kind) => `[This ${NOUNS[kind]} was not converted to text: too much output came after it.]`,
  pictureNotReady: (cell: number) =>
    `the picture is not ready yet; call wait with cell ${cell} for it, once that cell has ended`,
  pictureElsewhere: (file: string) => ` (not attached; the picture is ${file})`,
  downloadNotReady: 'it is not ready yet; call download_file again for it',
  notAPicture: (why: string) => `It is not attached as a picture: ${why}.`,
  pictureTooLarge: 'it does not fit in the reply',
};
