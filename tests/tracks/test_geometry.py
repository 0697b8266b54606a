import numpy as np
import pytest

from movejax.tracks.geometry import degree_displacements, displacements, walk


def moves(points, geodesic=False, starts=(0,)):
    x, y = np.array(points, float).T
    return displacements(x, y, np.isin(np.arange(len(x)), starts), geodesic)


def test_steps_and_turns_follow_the_conventions_of_movehmm():
    track = moves([(0, 0), (1, 0), (1, 1), (1, 1), (2, 1), (2, 0)])
    np.testing.assert_array_equal(track.steps, [1, 1, 0, 1, 1, np.nan])
    np.testing.assert_allclose(track.turns, [np.nan, np.pi / 2, np.nan, np.nan, -np.pi / 2, np.nan])


@pytest.mark.parametrize("out", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_a_reversal_is_plus_pi(out):
    assert moves([(0, 0), out, (0, 0)]).turns[1] == np.pi


def test_no_step_crosses_a_missing_fix_or_a_segment_start():
    track = moves([(0, 0), (1, 0), (np.nan, np.nan), (3, 0), (4, 0), (9, 9), (9, 11)], starts=(0, 5))
    np.testing.assert_array_equal(track.steps, [1, np.nan, np.nan, 1, np.nan, 2, np.nan])
    assert np.isnan(track.turns).all()


def test_a_geodesic_does_not_turn_and_left_is_positive():
    assert moves([(0, 70), (5, 70.0701), (10, 70)], geodesic=True).turns[1] == pytest.approx(0, abs=1e-4)
    assert moves([(0, 0), (1, 0), (1, 1)], geodesic=True).turns[1] == pytest.approx(np.pi / 2)


def test_the_date_line_is_crossed_the_short_way():
    assert moves([(179.5, 0), (-179.5, 0)], geodesic=True).leaving[0] == pytest.approx(111.3195, abs=1e-3)
    assert (
        degree_displacements(np.array([179.5, -179.5]), np.zeros(2), np.array([True, False])).leaving[0] == 1
    )


def test_walking_on_the_globe_undoes_displacements():
    wanted, starts = [300 + 100j, -50 + 400j, 800 - 20j, 0], np.arange(4) == 0
    path = walk(178 + 80j, starts, lambda row, _: wanted[row], geodesic=True)
    np.testing.assert_allclose(
        displacements(path.real, path.imag, starts, True).leaving[:3], wanted[:3], atol=1e-6
    )
