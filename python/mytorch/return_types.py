"""The named tuples that operators such as `max` return. Pickles look for them here."""

from mytorch import _C

globals().update({cls.__name__: cls for cls in _C._return_types()})
