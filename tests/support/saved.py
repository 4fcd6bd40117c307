"""What the tests of files from earlier releases share."""

import pytest
import sklearn

same_library = pytest.mark.skipif(
    not sklearn.__version__.startswith("1.9."),
    reason="a fitted model loads only under the minor version of scikit-learn that fitted it",
)
