import io

import pytest
import torch

import mytorch

DIRECTIONS = [(mytorch, mytorch), (mytorch, torch), (torch, mytorch)]
exchange = pytest.mark.parametrize(("writer", "reader"), DIRECTIONS, ids=lambda lib: lib.__name__)
both_formats = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "legacy"])


def saved(value, zipped=True, writer=mytorch, **options):
    file = io.BytesIO()
    writer.save(value, file, _use_new_zipfile_serialization=zipped, **options)
    return file.getvalue()


def through(writer, reader, value, save_options=(), **options):
    file = io.BytesIO()
    writer.save(value, file, **dict(save_options))
    file.seek(0)
    return reader.load(file, **options)


def whole(writer, reader, value, zipped=True):
    return reader.load(io.BytesIO(saved(value, zipped, writer)), weights_only=False)
