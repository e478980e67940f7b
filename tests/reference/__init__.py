"""Makes docs/api/ from the docstrings of the public names: python -m tests.reference [PAGE...].

A docstring is Markdown that begins with a whole sentence. It may end with Google-style sections:

    Args:        the arguments that need explaining
    Attributes:  the fields; a class must mention each public one, here or in its text
    Raises:      each error that a caller should expect, and when

A docstring that begins with "Wiring:" marks a name that only the library's own parts, or a new
extension, would call. Such names go to the appendix.
"""
