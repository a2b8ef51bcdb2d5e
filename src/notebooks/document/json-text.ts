/** Changes parts of a JSON text, and lays out what is new as the text does. */
import { parseTree, type Node } from 'jsonc-parser';
import { isRecord } from '../../util/values.js';

export type { Node };

/** A member of a list or an object. `from` is its index there, if it was there before. */
export interface Item {
  text: string;
  from?: number;
}

/** The white space that starts a value's line. Undefined where members do not get lines of their own. */
export type Indent = string | undefined;

const NOT_ASCII = /[\u0080-\uffff]/g;

export function keyOf(property: Node): unknown {
  return property.children?.[0]?.value;
}

/** As `JSON.parse` does, it takes the last of a repeated key. */
export function valueAt(object: Node | undefined, key: string): Node | undefined {
  return object?.children?.findLast((property) => keyOf(property) === key)?.children?.[1];
}

function endOf({ offset, length }: Node): number {
  return offset + length;
}

export class JsonText {
  readonly root: Node;
  private readonly newline: string;
  private readonly step: Indent;
  private readonly colon: string;
  private readonly escapesAll: boolean;

  /** `text` must be an object with at least one member. */
  constructor(private readonly text: string) {
    const root = parseTree(text);
    const [key, value] = root?.children?.[0]?.children ?? [];
    if (!root || !key || !value) throw new Error('it is not a JSON object');
    this.root = root;
    this.newline = /\r\n|\r|\n/.exec(text)?.[0] ?? '\n';
    this.step = this.indentIn(root, undefined);
    this.colon = text.slice(endOf(key), value.offset);
    this.escapesAll = text.search(NOT_ASCII) < 0 && /(?<!\\)\\u(?!00[0-7])/.test(text);
  }

  of(node: Node): string {
    return this.text.slice(node.offset, endOf(node));
  }

  /** The text of `node`, with `replacement` in the place of a node inside it. */
  replaced(node: Node | undefined, inner: Node, replacement: string): string {
    const [start, end] = node ? [node.offset, endOf(node)] : [0, this.text.length];
    return this.text.slice(start, inner.offset) + replacement + this.text.slice(endOf(inner), end);
  }

  /** The indent of a list's or an object's members, given its own. */
  indentIn({ offset, children: [first] = [] }: Node, own: Indent): Indent {
    if (!first) return this.deeper(own);
    return /[\r\n]([ \t]*)$/.exec(this.text.slice(offset, first.offset))?.[1];
  }

  property(key: string, value: string): string {
    return this.string(key) + this.colon + value;
  }

  /** `order` gives the first keys of an object. All others are sorted, as Jupyter sorts them. */
  value(value: unknown, indent: Indent, order: readonly unknown[] = []): string {
    const inner = this.deeper(indent);
    if (Array.isArray(value))
      return this.enclosed(
        '[]',
        value.map((each) => this.value(each, inner)),
        indent,
      );
    if (!isRecord(value)) return typeof value === 'string' ? this.string(value) : JSON.stringify(value);
    const rank = (key: string): number => (order.includes(key) ? order.indexOf(key) : order.length);
    const keys = Object.keys(value)
      .filter((key) => value[key] !== undefined)
      .sort()
      .sort((a, b) => rank(a) - rank(b));
    return this.enclosed(
      '{}',
      keys.map((key) => this.property(key, this.value(value[key], inner))),
      indent,
    );
  }

  /** A list or an object with other members. Those that stay neighbours keep the space between them. */
  withItems(node: Node, items: Item[], own: Indent): string {
    const { text } = this;
    const old = node.children ?? [];
    const [first, last] = [old[0], old.at(-1)];
    if (!first && items.length === 0) return this.of(node);
    if (!first || !last || items.length === 0)
      return this.enclosed(
        node.type === 'array' ? '[]' : '{}',
        items.map((item) => item.text),
        own,
      );
    const gapBefore = (index: number): string | undefined => {
      const [before, after] = [old[index - 1], old[index]];
      return before && after && text.slice(endOf(before), after.offset);
    };
    const usual = gapBefore(1) ?? this.separator(this.indentIn(node, own));
    const parts = items.map(({ text: item, from }, index) => {
      if (index === 0) return item;
      const wasNeighbour = from !== undefined && items[index - 1]?.from === from - 1;
      return ((wasNeighbour ? gapBefore(from) : undefined) ?? usual) + item;
    });
    return text.slice(node.offset, first.offset) + parts.join('') + text.slice(endOf(last), endOf(node));
  }

  private deeper(indent: Indent): Indent {
    return indent === undefined || this.step === undefined ? undefined : indent + this.step;
  }

  private separator(indent: Indent): string {
    if (indent !== undefined) return `,${this.newline}${indent}`;
    return this.colon.endsWith(' ') ? ', ' : ',';
  }

  private enclosed(brackets: '[]' | '{}', members: string[], own: Indent): string {
    if (members.length === 0) return brackets;
    const inner = this.deeper(own);
    const line = (indent: Indent): string => (inner === undefined ? '' : this.newline + (indent ?? ''));
    return (
      brackets.charAt(0) + line(inner) + members.join(this.separator(inner)) + line(own) + brackets.charAt(1)
    );
  }

  private string(value: string): string {
    const json = JSON.stringify(value);
    if (!this.escapesAll) return json;
    return json.replace(NOT_ASCII, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  }
}
