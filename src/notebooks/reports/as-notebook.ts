/** A report as a notebook that runs from the top. Only the chosen cells have outputs. */
import { cautionsOf, colophonOf } from '../../replies/report.js';
import {
  closingOf,
  codeParts,
  markdownCell,
  markdownText,
  OPENING,
  recordOfCell,
  sqlSetupCell,
  stepParts,
} from '../cells.js';
import { WidgetState } from '../widget-state.js';
import { ranOurSql } from '../sql.js';
import { hasEnded, layoutOf, type Report } from './report.js';

export function* reportNotebook(report: Report): Generator<string> {
  const { history, requirements } = report;
  const { opening, sections, closing } = layoutOf(report, 'running');
  const widgets = new WidgetState();
  let count = 0;
  const prose = (texts: string[]): string[] => texts.map((text) => markdownCell(`text-${++count}`, text));
  const colophon = colophonOf(report).map(([name, text]) => `- **${name}:** ${markdownText(text)}`);

  function* cells(): Generator<string> {
    yield* prose(opening);
    if (report.steps.some(ranOurSql)) yield sqlSetupCell();
    for (const { prose: above, supporting, step } of sections) {
      yield* prose(above);
      for (const each of supporting)
        yield* stepParts(`step-${++count}`, each, { jupyter: { source_hidden: true } });
      yield* prose(cautionsOf(report, step).map((text) => `> **${markdownText(text)}**`));
      // A rerun skips a cell that was stopped, and still needs what that had done.
      if (!hasEnded(step)) yield* stepParts(`step-${++count}`, step);
      yield* codeParts(
        history,
        { ...recordOfCell(history, history.cell(step.cell)), undone: false },
        widgets,
      );
    }
    yield* prose([...closing, `---\n\n${colophon.join('\n')}`]);
  }

  yield OPENING;
  let isFirst = true;
  for (const part of cells()) {
    yield isFirst ? part.slice(1) : part; // Each cell starts with its comma.
    isFirst = false;
  }
  const { packages, dataFiles } = requirements;
  yield closingOf(history.header, history.state.kernel, widgets, {
    packages: packages && Object.fromEntries(packages.map(({ name, version }) => [name, version])),
    data_files: dataFiles,
  });
}
