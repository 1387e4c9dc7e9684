"""no_grad, enable_grad, set_grad_enabled and inference_mode."""

import inspect

import pytest

import mytorch as mt


def leaf():
    return mt.ones(3, requires_grad=True)


def test_contexts_nest_and_restore_after_an_error():
    with pytest.raises(KeyError), mt.no_grad():
        assert not (leaf() * 2).requires_grad
        with mt.enable_grad():
            assert (leaf() * 2).requires_grad
        assert not mt.is_grad_enabled()
        raise KeyError
    assert mt.is_grad_enabled()


@pytest.mark.parametrize(
    "make",
    [
        lambda: mt.no_grad,
        mt.no_grad,
        lambda: mt.set_grad_enabled(False),
        lambda: mt.inference_mode,
        mt.inference_mode,
    ],
)
def test_decorators_apply_only_during_calls_and_can_recurse(make):
    @make()
    def modes(depth):
        """Its text."""
        return [*(modes(depth - 1) if depth else []), mt.is_grad_enabled()]

    assert mt.is_grad_enabled()
    assert modes(2) == [False] * 3 and modes.__doc__ == "Its text."
    assert mt.is_grad_enabled()


def test_decorated_generator_has_the_mode_only_while_it_runs():
    seen = []

    @mt.no_grad()
    def steps():
        try:
            seen.append((yield mt.is_grad_enabled()))
            yield
        except KeyError:
            yield mt.is_grad_enabled()
        finally:
            seen.append(mt.is_grad_enabled())
        return "end"

    assert inspect.isgeneratorfunction(steps)
    running = steps()
    assert next(running) is False and mt.is_grad_enabled()
    running.send("sent")
    assert running.throw(KeyError()) is False
    with pytest.raises(StopIteration, match="end"):
        next(running)
    running = steps()
    next(running)
    running.close()
    assert seen == ["sent", False, False] and mt.is_grad_enabled()


def test_inference_tensors_stay_out_of_graphs():
    with mt.inference_mode():
        made = leaf() * 2
        assert mt.is_inference_mode_enabled() and made.is_inference()
        with mt.inference_mode(False):
            normal = leaf()
            assert (normal * 2).requires_grad and not normal.is_inference()
        with mt.enable_grad():
            assert mt.is_grad_enabled() and not (normal * 2).requires_grad
    assert (made + normal).requires_grad and not made.clone().is_inference()
    with pytest.raises(RuntimeError, match="cannot be saved for backward"):
        made * normal
    with pytest.raises(RuntimeError, match="Inplace update to inference tensor"):
        made.add_(1)


def test_detach_in_place():
    y = leaf() * 2
    assert y.detach_() is y and y.is_leaf and not y.requires_grad
    with pytest.raises(RuntimeError, match="views in-place"):
        y.view(3).detach_()
