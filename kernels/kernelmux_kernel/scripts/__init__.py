"""Makes code that was written as a script work in a cell. docs/cells.md has the rules."""
