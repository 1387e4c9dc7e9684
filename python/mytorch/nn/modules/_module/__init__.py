"""The methods of `Module`, a file per job. `..module` gathers them into the one class.

They are not mixins, so that `Module` has no bases and libraries find every method in its dict.
"""
