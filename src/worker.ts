/** A worker process, with the jobs that it can do. */
import { plain } from './outputs/screen.js';
import { htmlToText } from './render/html.js';
import { fitImage } from './render/images.js';
import { parseNotebook } from './render/notebook.js';
import { plotlySummary } from './render/plotly.js';
import { serveJobs } from './render/serve-jobs.js';

serveJobs({
  text: (input) => ({ text: plain(input.toString()) }),
  html: (input) => {
    const { text, isCut } = htmlToText(input.toString());
    return { text: plain(text).trim(), isCut };
  },
  plotly: (input) => ({ text: plain(plotlySummary(JSON.parse(input.toString()))) }),
  notebook: (input, { name }) => parseNotebook(input, name),
  image: (input, { maxPx, maxBytes }) => fitImage(input, maxPx, maxBytes),
});
