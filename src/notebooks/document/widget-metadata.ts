/** Stores the state of widgets in an `.ipynb`'s own text. */
import { WIDGET_STATE } from '../../outputs/types.js';
import { recordOf } from '../../util/values.js';
import { widgetMetadata } from '../widget-state.js';
import { JsonText, valueAt } from './json-text.js';

const MENTION = /(?:"IPY_MODEL_|"model_id":\s*")([^"]+)"/g;

/** Of the state that was there, what the cells' outputs still show stays. */
export function withWidgetState(text: string, models: Record<string, unknown>): string {
  if (Object.keys(models).length === 0) return text;
  const json = new JsonText(text);
  const [cells, metadata] = [valueAt(json.root, 'cells'), valueAt(json.root, 'metadata')];
  if (!cells || metadata?.type !== 'object') return text;
  const old = valueAt(metadata, 'widgets');
  const others = recordOf(old && JSON.parse(json.of(old)));
  const known = new Map(Object.entries({ ...recordOf(recordOf(others[WIDGET_STATE]).state), ...models }));

  const mentionsIn = (source: string): string[] => [...source.matchAll(MENTION)].map(([, id = '']) => id);
  const needed = new Set(mentionsIn(json.of(cells)));
  for (const id of needed)
    for (const each of mentionsIn(JSON.stringify(known.get(id) ?? {}))) needed.add(each);

  const own = json.indentIn(json.root, undefined);
  const value = json.value(
    { ...others, ...widgetMetadata(Object.fromEntries([...known].filter(([id]) => needed.has(id)))) },
    json.indentIn(metadata, own),
  );
  if (old) return json.replaced(undefined, old, value);
  const items = (metadata.children ?? []).map((property, from) => ({ from, text: json.of(property) }));
  return json.replaced(
    undefined,
    metadata,
    json.withItems(metadata, [...items, { text: json.property('widgets', value) }], own),
  );
}
