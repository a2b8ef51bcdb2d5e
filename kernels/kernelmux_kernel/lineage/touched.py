"""What cells may have changed since the last checkpoint began."""

from __future__ import annotations


class Touched:
    def __init__(self) -> None:
        self.reached: set[str] = set()
        """Variables that a cell could change, or take a part of."""
        self.changed: set[str] = set()
        """Those of them that were not seen to stay the same."""
        self.looked: set[str] = set()
        """Large arrays and frames, which a cell read in a way that changes nothing."""
        self.packages: set[str] = set()
        self.everything = False

    def include(self, other: Touched) -> None:
        self.reached |= other.reached
        self.changed |= other.changed
        self.looked |= other.looked
        self.packages |= other.packages
        self.everything |= other.everything
