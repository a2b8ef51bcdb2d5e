/** A scatter plot matrix, which needs WebGL, as a grid of plain scatter plots. */
import { listOf, recordOf } from '../../util/values.js';
import type { Figure } from './types.js';

const MAX_DIMENSIONS = 10;

const suffix = (index: number): string => (index === 0 ? '' : String(index + 1));

/** Any other figure is returned as it is. */
export function withoutMatrix(figure: Figure): Figure {
  const dimensionsOf = (trace: unknown): Record<string, unknown>[] =>
    listOf(recordOf(trace).dimensions)
      .map(recordOf)
      .filter(({ visible }) => visible !== false);
  const labels = dimensionsOf(figure.data[0]).map(({ label }) => label);
  const isPlain = figure.data.every(({ type, xaxes, yaxes }) => type === 'splom' && !xaxes && !yaxes);
  if (!isPlain || labels.length === 0 || labels.length > MAX_DIMENSIONS) return figure;

  const colours = listOf(
    figure.layout.colorway ?? recordOf(recordOf(figure.layout.template).layout).colorway,
  );
  const data = figure.data.flatMap((trace, index) => {
    const { name, showlegend, showupperhalf, showlowerhalf, diagonal, visible } = trace;
    const marker = { color: colours[index % colours.length], ...recordOf(trace.marker) };
    const dimensions = dimensionsOf(trace);
    const cells = dimensions.flatMap((y, row) =>
      dimensions.flatMap((x, column) => {
        const isShown =
          row === column ? recordOf(diagonal).visible : row < column ? showupperhalf : showlowerhalf;
        if (isShown === false) return [];
        return [{ x: x.values, y: y.values, xaxis: `x${suffix(column)}`, yaxis: `y${suffix(row)}` }];
      }),
    );
    return cells.map((cell, at) => ({
      ...cell,
      type: 'scattergl',
      mode: 'markers',
      name,
      visible,
      marker,
      showlegend: at === 0 && (showlegend ?? figure.data.length > 1),
    }));
  });
  const layout: Figure['layout'] = {
    ...figure.layout,
    grid: { rows: labels.length, columns: labels.length },
  };
  for (const [index, text] of labels.entries())
    for (const axis of [`xaxis${suffix(index)}`, `yaxis${suffix(index)}`])
      layout[axis] = { title: { text, font: { size: 11 } }, ...recordOf(layout[axis]) };
  return { data, layout };
}
