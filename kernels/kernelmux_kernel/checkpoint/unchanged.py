"""Which variables a restore can leave as they are."""

from __future__ import annotations

from .chunks import Manifest, has_same_bytes


def unchanged_in(target: Manifest, present: Manifest, untouched: set[str]) -> set[str]:
    """By their first names. `untouched` stay though they differ, unless what they hold loads."""
    now = {name: entry for entry in present["variables"] for name in entry["names"]}
    wanted = {entry["names"][0]: entry for entry in target["variables"]}

    def is_same(name: str) -> bool:
        entry = wanted[name]
        if not has_same_bytes(entry, now.get(name)):
            return False
        # Two objects then must not be one now.
        is_own = next(it for it in now[name]["names"] if it in wanted) == name
        return is_own and all(
            each in now and wanted[each]["lent"] == now[each]["lent"] for each in entry["borrows"]
        )

    links: dict[str, list[str]] = {}
    for name, entry in wanted.items():
        for other in (*entry["needs"], *entry["borrows"]):
            links.setdefault(other, []).append(name)
        links.setdefault(name, []).extend(entry["borrows"])  # Parts come only with their owner.
    pending = [name for name in wanted if name not in untouched and not is_same(name)]
    loaded = set(pending)
    while pending:
        for other in links.get(pending.pop(), ()):
            if other not in loaded:
                loaded.add(other)
                pending.append(other)
    return wanted.keys() - loaded
