"""Programs kept on disk are found again, and only for the very code and arguments that made them."""

import functools
import importlib.util
import sys

import jax
import numpy as np
import pytest

import movejax as mj
from movejax.inference import cache


@pytest.fixture
def folder(tmp_path):
    jax.jit(abs)(1)  # JAX opens its own cache once, and should not do so here
    before = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))
    yield tmp_path / "traced"
    jax.config.update("jax_compilation_cache_dir", before)


def is_traced(origin, argument=1.0):
    """As in a new process, where nothing is compiled yet."""
    traces = []

    def double(x):
        traces.append(None)
        return {"twice": 2 * x}

    np.testing.assert_array_equal(jax.jit(cache.remembered(double, origin))(argument)["twice"], 2 * argument)
    return bool(traces)


def test_an_equal_origin_is_not_traced_again(folder):
    assert is_traced(mj.Gamma(mean="~ temp"))
    assert not is_traced(mj.Gamma(mean="~ temp"), 5.0)
    assert folder.stat().st_mode & 0o777 == 0o700


def test_anything_else_is(folder, monkeypatch):
    assert is_traced(mj.Gamma())
    assert is_traced(mj.Gamma(mean=1))
    assert is_traced(mj.Weibull())
    assert is_traced(mj.Gamma(), np.ones(2))
    assert is_traced(mj.Gamma(), 1)
    with jax.default_matmul_precision("bfloat16"):
        assert is_traced(mj.Gamma())
    monkeypatch.setattr(cache, "_INSTALLATION", b"upgraded")
    assert is_traced(mj.Gamma())


class Own(mj.Normal):
    pass


@functools.cache
def wrapped():
    pass


def test_users_code_is_never_kept(folder, monkeypatch):
    monkeypatch.setattr(mj.Gamma, "log_density", lambda *_: 0)
    for origin in (Own(), is_traced, lambda: 0, wrapped, jax.jit(is_traced), [{"own": Own}], mj.Gamma()):
        assert is_traced(origin)
    assert not folder.exists()


def test_nor_is_it_in_a_file_named_like_one_of_pythons(folder, tmp_path, monkeypatch):
    (tmp_path / "turtle.py").write_text("def swim(): pass")
    spec = importlib.util.spec_from_file_location("turtle", tmp_path / "turtle.py")
    monkeypatch.setitem(sys.modules, "turtle", turtle := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(turtle)
    assert is_traced(turtle.swim) and is_traced(turtle.swim)
    assert is_traced(functools.partial(max, 1)) and not is_traced(functools.partial(max, 1))


def test_a_damaged_file_is_replaced(folder):
    is_traced("origin")
    (file,) = folder.iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert is_traced("origin")
    assert not is_traced("origin")


def test_the_oldest_programs_make_room(folder, monkeypatch):
    is_traced("first")
    monkeypatch.setattr(cache, "TRACED_BYTES", 1.5 * next(folder.iterdir()).stat().st_size)
    is_traced("second")
    assert not is_traced("second")
    assert is_traced("first")
