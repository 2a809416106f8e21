import numpy as np
import pytest
from scipy.ndimage import convolve, median_filter

import scgamp


def scene(side):
    rows, columns = np.indices((side, side)) / side
    return 0.2 + 0.3 * columns + 0.4 * (np.hypot(rows - 0.4, columns - 0.5) < 0.25)


def test_operators_follow_numpy_and_scipy():
    rng, x = np.random.default_rng(0), scene(40)
    kernel, mask = rng.random((3, 4)) + 4 * np.eye(3, 4), rng.random(x.shape) < 0.6
    mask[0, 0] = True
    masks = np.exp(6j * rng.random((3, *x.shape)))
    cases = [
        (("blur", kernel), convolve(x, kernel, mode="wrap")),
        (("fourier", mask), np.fft.fft2(x, norm="ortho")[mask]),
        (("fourier", mask), np.where(mask, np.fft.fft2(x, norm="ortho"), np.nan)),
        (("diffraction", masks), np.fft.fft2(masks * x, norm="ortho")),
    ]
    for operator, y in cases:
        solution = scgamp.solve(y, operator=operator, shape=x.shape, prior="picture", channel="linear")
        assert np.mean((solution.estimate - x) ** 2) < 1e-3 * x.var(), operator[0]


def test_a_denoiser_sees_the_whole_picture():
    x, seen = scene(128), set()
    design = scgamp.design(n=x.size, delta=0.3)

    def median(noisy, sigma):
        seen.add((noisy.shape, sigma > 0))
        return median_filter(noisy, 3)

    known = {"design": design, "channel": "linear", "shape": x.shape}
    y = scgamp.measure(x, design, "linear")
    solution = scgamp.solve(y, prior=scgamp.PictureDenoiser(median), **known)
    assert seen == {(x.shape, True)}
    assert np.mean((solution.estimate - x) ** 2) < 0.05 * x.var()
    with pytest.warns(scgamp.DoubtWarning, match="blow up"):
        scgamp.solve(y, prior=scgamp.PictureDenoiser(lambda noisy, sigma: 1.3 * noisy), **known)
    with pytest.raises(ValueError, match="shape"):
        scgamp.solve(y, prior=scgamp.PictureDenoiser(lambda noisy, sigma: noisy[1:]), **known)


@pytest.mark.parametrize("planes", [1, 3])
def test_colours_are_measured_apart_or_together(planes):
    x = np.stack([scene(32), scene(32).T, 1 - scene(32)], axis=-1)
    design = scgamp.design(n=32 * 32 * planes, delta=0.5)
    solution = scgamp.solve(
        scgamp.measure(x, design, "linear"), design=design, channel="linear", shape=x.shape
    )
    assert solution.estimate.shape == solution.variances.shape == x.shape
    assert np.mean((solution.estimate - x) ** 2) < 0.02 * x.var()
