"""What `%%sql` does, with no need of kernelmux.

src/notebooks/sql.ts copies these modules, without their relative imports, into one function of an
exported notebook or script. So they import only the standard library and each other, share no
top-level name, and have annotations that Python 3.9 can evaluate.
"""
