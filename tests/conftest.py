import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora."""
    folder = os.environ.get("LEGAL_LT_DATA")
    if not folder:
        pytest.skip("needs the real corpora: set LEGAL_LT_DATA")
    return Path(folder).resolve()
