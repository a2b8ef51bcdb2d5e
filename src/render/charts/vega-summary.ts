/** A Vega-Lite or Vega spec as a few lines for the model. */
import { charts } from '../../replies/errors/charts.js';
import { byLikeness, count, some } from '../../util/format.js';
import { isRecord, listOf, recordOf, stringOf } from '../../util/values.js';
import { isVegaLite } from './embedded.js';
import { describeSeries } from './series.js';
import { columnOf, columnsOf, fieldsOf, viewsOf, type MissingColumn, type View } from './vega-views.js';

type Spec = Record<string, unknown>;

const MAX_LINES = 12;
const MAX_WARNINGS = 5;
const UNSEEN_CHANNELS = ['tooltip', 'href', 'key', 'description'];

function titled(what: string, title: unknown): string {
  const text = [isRecord(title) ? title.text : title].flat().map(stringOf).join(' ').slice(0, 200);
  return text ? `${what} "${text}"` : what;
}

/** Told only where they are the values that the chart shows. */
function valuesIn(column: string, { rows, isTransformed }: View): string {
  if (!rows || isTransformed) return '';
  const values = rows.map((row) => recordOf(row)[column]).filter((value) => (value ?? null) !== null);
  if (values.length === 0) return '';
  if (values.every((value) => typeof value === 'number')) return ` ${describeSeries(values)}`;
  const distinct = [...new Set(values)];
  return ` ${describeSeries(distinct.length > 8 ? distinct.sort() : distinct)}`;
}

function describeChannel(channel: Spec, view: View): string {
  const fields = fieldsOf(channel, view.repeated);
  const field = some(fields.map((name) => name.slice(0, 80)));
  const operation = [channel.aggregate, channel.timeUnit, channel.bin ? 'bin' : '']
    .map(stringOf)
    .find(Boolean);
  if (operation) return `${operation.slice(0, 40)}(${field})`;
  return fields.length === 1 ? field + valuesIn(fields.join('').replaceAll('\\', ''), view) : field;
}

function describeView(view: View): string {
  const channels = Object.entries({ x: null, y: null, ...view.encoding }).flatMap(([name, channel]) => {
    const text = UNSEEN_CHANNELS.includes(name) ? '' : describeChannel(recordOf(channel), view);
    return text ? [`${name} = ${text}`] : [];
  });
  const rows = view.rows
    ? `, ${count(view.rows.length, 'row')}${view.isTransformed ? ' before transforms' : ''}`
    : '';
  return `- ${titled(view.mark.slice(0, 40), view.title)}${rows}${channels.length ? ': ' : ''}${channels.join('; ')}`;
}

function marksOf(group: Spec): Spec[] {
  return listOf(group.marks)
    .map(recordOf)
    .flatMap((mark) => (mark.type === 'group' ? marksOf(mark) : [mark]));
}

/** Vega's transforms are too many to follow, so columns are checked only in data that has none. */
function readVega(spec: Spec): { lines: string[]; missing: MissingColumn[] } {
  const missing = new Map<string, MissingColumn>();
  const lines = marksOf(spec).map((mark) => {
    const { enter, update } = recordOf(mark.encode);
    const source = listOf(spec.data)
      .map(recordOf)
      .find(({ name }) => name === recordOf(mark.from).data);
    const isPlain = source && !source.transform && !source.format && !source.on;
    const columns = isPlain ? columnsOf(listOf(source.values)) : undefined;
    const channels = Object.entries({ ...recordOf(enter), ...recordOf(update) }).flatMap(
      ([channel, value]) => {
        const name = stringOf(recordOf(value).field);
        if (name && columns && !columns.has(columnOf(name)))
          missing.set(name, { name, columns: [...columns] });
        return name ? [`${channel} = ${name.slice(0, 80)}`] : [];
      },
    );
    return `- ${stringOf(mark.type).slice(0, 40)}${channels.length ? ': ' : ''}${channels.join('; ')}`;
  });
  return { lines, missing: [...missing.values()] };
}

function warningOf({ name, columns }: MissingColumn): string {
  if (columns.includes(name)) return charts.unescapedColumn(name);
  return charts.missingColumn(name.replace(/\\(.)/gs, '$1'), byLikeness(name, columns));
}

export function vegaSummary(spec: Spec): string {
  const lite = isVegaLite(spec) ? viewsOf(spec) : undefined;
  const { lines, missing } = lite
    ? { lines: lite.views.slice(0, MAX_LINES).map(describeView), missing: lite.missing }
    : readVega(spec);
  const more = (lite?.views ?? lines).length - MAX_LINES;
  return [
    titled(lite ? 'Vega-Lite chart' : 'Vega chart', spec.title),
    ...lines.slice(0, MAX_LINES),
    ...(more > 0 ? [`- and ${more} more`] : []),
    ...missing.slice(0, MAX_WARNINGS).map(warningOf),
  ].join('\n');
}
