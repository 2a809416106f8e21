import numpy as np
import pandas as pd
import pytest

import scgamp


def test_results_may_be_words_with_gaps():
    design = scgamp.design(n=96, max_pool_size=12, max_splits=4)
    scgamp.export(design, out="plan.csv")
    y = scgamp.measure(np.arange(96) == 40, design, "any-positive")
    gap = np.flatnonzero(y == 0)[0]
    words = ["positive" if result else "Negative" for result in y]
    words[gap], y[gap] = None, np.nan
    for results in (y, words, pd.Series(words), pd.Series(y)):
        for source in ({"design": design}, {"matrix": "plan.csv"}, {"matrix": scgamp.export(design)}):
            assert scgamp.solve(results, channel="any-positive", **source).positives == [41]
    with pytest.raises(ValueError, match="any-positive"):
        scgamp.solve(words, design=design, channel="linear")
