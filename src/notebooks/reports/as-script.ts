/** A report as a script with a PEP 723 header, which prints what its chosen cells showed. */
import { PLOTLY } from '../../render/plotly.js';
import { cautionsOf, colophonOf, stepInWords, type Requirements } from '../../replies/report.js';
import { isResult, type Step } from '../../sessions/lineage/step.js';
import type { History } from '../../sessions/store.js';
import { plainPython } from '../plain-python.js';
import { commented, inputsCell, markdownBlock, scriptCodeOf, withoutMarks } from '../script.js';
import { ranOurSql, sqlSetup } from '../sql.js';
import { isPlotHandle } from './forms.js';
import { layoutOf, type Report } from './report.js';

/** The script defines each of these that it calls. */
const HELPERS = {
  display: `if "display" not in dir(__import__("builtins")):

    def display(*values, **options):
        print(*values, sep="\\n")`,
  show_figures: `def show_figures():
    import matplotlib.pyplot as plt

    if plt.get_backend().lower() != "agg":
        plt.show()
    plt.close("all")`,
  run_with_ipython: `def run_with_ipython(code):
    import sys

    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance(user_module=sys.modules["__main__"])
    shell.run_cell(code).raise_error()`,
};
const NAME = /^[\w.-]+$/;
const VERSION = /^[\w.!+-]+$/;

export function needsIPython(step: Step): boolean {
  return plainPython(scriptCodeOf(step) ?? '', false).needsIPython;
}

export function* reportScript(report: Report): Generator<string> {
  const { history, steps, requirements } = report;
  const { opening, sections, closing } = layoutOf(report, 'running');
  const [futures, helpers] = [new Set<string>(), new Set<string>()];
  const cells = new Map<Step, string>();
  const chosen = new Set(sections.map(({ step }) => step));
  const results = new Set(steps.flatMap(({ effects }) => effects?.reads?.filter(isResult) ?? []));
  for (const step of steps) {
    const ran = scriptCodeOf(step) ?? '';
    const shown = shownBy(history, step);
    const keptAs = step.effects?.result ? resultNames(step, results) : [];
    const plain = plainPython(ran, chosen.has(step) && step.status === 'ok' && shown.result, keptAs);
    if (keptAs.some((name) => name.startsWith('Out'))) helpers.add('Out = {}');
    const lines = [plain.needsIPython ? ipythonCall(ran) : withoutMarks(plain.code)];
    if (shown.figures) lines.push('show_figures()');
    for (const future of plain.futures) futures.add(future);
    if (plain.needsIPython) helpers.add(HELPERS.run_with_ipython);
    if (ranOurSql(step)) helpers.add(sqlSetup());
    if (shown.figures) helpers.add(HELPERS.show_figures);
    if (/(?<![\w.])display\(/.test(ran)) helpers.add(HELPERS.display);
    if (chosen.has(step) && step.status !== 'ok') lines.unshift(commented(step.code));
    const title = stepInWords(step);
    cells.set(step, `${inputsCell(step)}# %% ${title}\n${lines.filter(Boolean).join('\n')}\n\n`);
    yield ''; // Other calls get their turns.
  }

  yield headerOf(requirements);
  yield markdownBlock(
    colophonOf(report)
      .map(([name, text]) => `- ${name}: ${text}`)
      .join('\n'),
  );
  yield* opening.map(markdownBlock);
  if (futures.size + helpers.size > 0)
    yield `# %% In the place of a notebook's features\n${[...futures, ...helpers].join('\n\n\n')}\n\n\n`;
  for (const { prose, supporting, step } of sections) {
    yield* prose.map(markdownBlock);
    yield* supporting.map((each) => cells.get(each) ?? '');
    yield* cautionsOf(report, step).map((text) => markdownBlock(`> ${text}`));
    yield cells.get(step) ?? '';
  }
  yield* closing.map(markdownBlock);
}

/** IPython's names for a cell's result, where a later cell reads them. */
function resultNames({ cell }: Step, read: Set<string>): string[] {
  return [...(read.has('_') ? ['_'] : []), ...(read.has(`_${cell}`) ? [`_${cell}`, `Out[${cell}]`] : [])];
}

function headerOf({ version = '', packages = [] }: Requirements): string {
  const python = /^\d+\.\d+/.exec(version)?.[0];
  const pins = packages
    .filter((each) => NAME.test(each.name) && VERSION.test(each.version))
    .map((each) => `    "${each.name}==${each.version}",`);
  const lines = [
    '/// script',
    ...(python ? [`requires-python = ">=${python}"`] : []),
    ...(pins.length > 0 ? ['dependencies = [', ...pins, ']'] : ['dependencies = []']),
    '///',
  ];
  return `${lines.map((line) => `# ${line}\n`).join('')}\n`;
}

/** A JSON string is a valid Python string too. */
function ipythonCall(code: string): string {
  const lines = code.split(/(?<=\n)/).map((line) => `    ${JSON.stringify(line)}\n`);
  return `run_with_ipython(\n${lines.join('')})`;
}

/** Whether a cell ended with a value that is worth printing, and whether Matplotlib drew in it. */
export function shownBy(history: History, { cell, from }: Step): { result: boolean; figures: boolean } {
  const displays = (from ? [] : history.outputOf(cell).entries()).flatMap((entry) =>
    entry.kind === 'display' ? [entry.display] : [],
  );
  return {
    result: displays.some(
      (each) => each.result && each.image === undefined && !(PLOTLY in each.forms) && !isPlotHandle(each),
    ),
    figures: displays.some(({ image, text }) => image !== undefined && text.startsWith('<Figure size ')),
  };
}
