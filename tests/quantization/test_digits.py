import sys
from pathlib import Path


def test_the_digits_network_loses_less_than_a_point(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2] / "benchmarks"), *sys.path])
    from quantized import digits_accuracies

    exact, rounded = digits_accuracies(epochs=3)
    assert exact > 0.95 and rounded > exact - 0.01
