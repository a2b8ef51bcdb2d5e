/** The work that is done in worker processes. Each job takes bytes and options, and touches no file. */
import { htmlToText, type Preview } from './html.js';
import { fitImage, type Picture, type Room } from './images.js';
import { parseNotebook, type Source } from './notebook.js';
import { plotlySummary } from './plotly.js';

export const JOBS = {
  html: (input: Buffer): Preview => htmlToText(input.toString()),
  plotly: (input: Buffer): Preview => ({ text: plotlySummary(JSON.parse(input.toString())) }),
  notebook: (input: Buffer, { name }: { name: string }): Source => parseNotebook(input, name),
  image: (input: Buffer, { maxPx, maxBytes }: Room): Promise<Picture | undefined> =>
    fitImage(input, maxPx, maxBytes),
};
