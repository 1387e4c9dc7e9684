import pickle
import threading

import pytest

from mytorch.futures import Future, collect_all, wait_all


def test_every_waiting_thread_gets_the_result():
    future, got = Future(), []
    threads = [threading.Thread(target=lambda: got.append(future.wait())) for _ in range(4)]
    for thread in threads:
        thread.start()
    assert not future.done()
    future.set_result(7)
    for thread in threads:
        thread.join()
    assert got == [7] * 4 and future.done() and future.value() == 7


def test_callbacks_run_in_order_and_at_once_when_late(caplog):
    future, calls = Future(), []
    future.add_done_callback(lambda done: calls.append("first"))
    future.add_done_callback(lambda done: 1 / 0)
    chained = future.then(lambda done: done.value() + 1).then(lambda done: done.wait() * 10)
    future.set_result(1)
    future.add_done_callback(lambda done: calls.append("late"))
    assert calls == ["first", "late"] and chained.wait() == 20
    assert "ZeroDivisionError" in caplog.text


def test_an_exception_keeps_its_type_until_a_callback_raises_it():
    future = Future()
    future.set_exception(KeyError("shelf"))
    for read in (future.wait, future.value):
        with pytest.raises(KeyError, match="shelf"):
            read()
    with pytest.raises(RuntimeError, match="KeyError: 'shelf'"):
        future.then(lambda done: done.wait()).wait()
    assert future.then(lambda done: "recovered").wait() == "recovered"


def test_collecting():
    first, second = Future(), Future()
    both = collect_all([first, second])
    second.set_result(2)
    assert not both.done()
    first.set_result(1)
    assert both.wait() == [first, second] and wait_all([first, second]) == [1, 2]
    assert wait_all([]) == []
    failed = Future()
    failed.set_exception(ValueError("no"))
    with pytest.raises(ValueError, match="no"):
        wait_all([first, failed, Future()])


def test_misuse():
    future = Future()
    with pytest.raises(RuntimeError, match="completed future"):
        future.value()
    with pytest.raises(AssertionError, match="not an Exception"):
        future.set_exception(3)
    future.set_result(1)
    with pytest.raises(RuntimeError, match="completed once"):
        future.set_result(2)
    assert future.wait() == 1
    with pytest.raises(ValueError, match="got cpu"):
        Future(devices=["cpu"])
    with pytest.raises(RuntimeError, match="pickle"):
        pickle.dumps(future)
    with pytest.raises(RuntimeError, match="can't be None"):
        wait_all([None])
