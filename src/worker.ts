/** A worker process, with the jobs that it can do. */
import { plain } from './outputs/screen.js';
import { compareOutputs } from './render/compare.js';
import { htmlToText } from './render/html.js';
import { fitImage } from './render/images.js';
import { split } from './render/pieces.js';
import { plotlySummary } from './render/plotly.js';
import { serveJobs } from './render/serve-jobs.js';

const documents = () => import('./notebooks/document/jobs.js');

serveJobs({
  text: (input) => ({ text: plain(input.toString()) }),
  html: (input) => {
    const { text, isCut } = htmlToText(input.toString());
    return { text: plain(text).trim(), isCut };
  },
  plotly: (input) => ({ text: plain(plotlySummary(JSON.parse(input.toString()))) }),
  notebook: async (input, options) => (await documents()).notebook(input, options),
  notebookPage: async (input, options) => (await documents()).notebookPage(input, options),
  notebookEdit: async (input, options) => (await documents()).notebookEdit(input, options),
  notebookOutputs: async (input, options) => (await documents()).notebookOutputs(input, options),
  sessions: async (_, query) => (await import('./store/session-search.js')).searchSessions(query),
  markup: async (input, { pieces, language }) =>
    (await import('./render/report-markup.js')).markUp(split(input, pieces), language),
  compare: compareOutputs,
  image: (input, { maxPx, maxBytes }) => fitImage(input, maxPx, maxBytes),
});
