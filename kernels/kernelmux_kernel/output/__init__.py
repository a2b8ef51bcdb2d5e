"""Everything that a kernel prints or shows, put in one order and never lost."""
