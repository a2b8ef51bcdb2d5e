/** Picks the items that a reply has room for. */

/** As many of the first items as fit in so many characters of JSON, and at least one. */
export function fitting<Item>(items: Item[], room: number): Item[] {
  const over = items.findIndex((item) => (room -= JSON.stringify(item).length) < 0);
  return over < 0 ? items : items.slice(0, Math.max(over, 1));
}

/** Those that have a word of the query, with the most words first. With no words, all. */
export function matching<Item>(
  items: Item[],
  query: string | undefined,
  textOf: (item: Item) => string,
): Item[] {
  const words = query?.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return items
    .map((item) => ({
      item,
      score: words.filter((word) => textOf(item).toLowerCase().includes(word)).length,
    }))
    .filter(({ score }) => score > 0 || words.length === 0)
    .sort((a, b) => b.score - a.score)
    .map(({ item }) => item);
}
