import json

import pytest

from kevui import KevuiError
from kevui.storage.accounts import Accounts
from tests.support.rows import ROOT

STORED = json.loads((ROOT / "tests" / "fixtures" / "accounts-1" / "accounts.json").read_text())


def test_a_file_of_version_1_is_written_back_whole(tmp_path):
    (path := tmp_path / "accounts.json").write_text(json.dumps(STORED))
    Accounts.read(path).write(path)
    assert json.loads(path.read_text()) == STORED


@pytest.mark.parametrize(
    "damaged",
    [
        [],
        {"version": 1, "users": {}},
        {"version": 1, "secret": STORED["secret"]},
        STORED | {"secret": "hush"},
        STORED | {"users": {"ada": {"role": "owner", "password": "hush"}}},
        STORED | {"users": {"ada": STORED["users"]["ada"] | {"role": "admin"}}},
    ],
)
def test_a_damaged_file_is_refused_without_quoting_a_secret(tmp_path, damaged):
    (path := tmp_path / "accounts.json").write_text(json.dumps(damaged))
    with pytest.raises(KevuiError, match="Restore the file") as refusal:
        Accounts.read(path)
    assert "hush" not in str(refusal.value)
