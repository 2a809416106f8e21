"""pandas frames with boolean and nullable columns, passed directly and saved as CSV."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

import scgamp

pd = pytest.importorskip("pandas")

MODEL: dict[str, Any] = {"prior": "gaussian:mean=0,var=1", "channel": "linear:noise-var=0.01"}


def problem() -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    types = {f"c{k}": kind for k, kind in enumerate(["bool", "boolean", "Int64", "Float64", "float64"] * 4)}
    frame = pd.DataFrame(rng.integers(0, 2, (60, 20)), columns=list(types)).astype(types)
    return frame, pd.Series(frame.to_numpy(float) @ rng.standard_normal(20), dtype="Float64")


def test_a_frame_gives_what_its_numbers_give(tmp_path: Path) -> None:
    frame, y = problem()
    frame.to_csv(tmp_path / "A.csv")
    expected = scgamp.solve(y.to_numpy(float), matrix=frame.to_numpy(float), **MODEL).estimate
    for matrix in (frame, tmp_path / "A.csv"):
        np.testing.assert_allclose(scgamp.solve(y, matrix=matrix, **MODEL).estimate, expected, atol=1e-4)


def test_a_missing_value_or_a_column_of_text_is_named() -> None:
    frame, y = problem()
    with pytest.raises(ValueError, match=r"y\[3\] is missing"):
        scgamp.solve(y.mask(y.index == 3), matrix=frame, **MODEL)
    with pytest.raises(TypeError, match="column 'note'"):
        scgamp.solve(y, matrix=frame.assign(note="text"), **MODEL)
    frame.loc[4, "c1"] = pd.NA
    with pytest.raises(ValueError, match=r"row 5, column 2 .* is missing"):
        scgamp.solve(y, matrix=frame, **MODEL)
