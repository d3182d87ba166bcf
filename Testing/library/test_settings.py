import pytest

from tsshapeseg.errors import InputError
from tsshapeseg.settings import Settings


@pytest.mark.parametrize(
    "change",
    [{"engine": "snake"}, {"generosity": 9}, {"generosity": float("nan")}, {"run_length": 2.5}, {"keep_learning": 1}],
)
def test_a_bad_value_is_refused_by_name(change):
    with pytest.raises(InputError, match=next(iter(change))):
        Settings(**change)


def test_an_unknown_setting_is_refused():
    with pytest.raises(InputError, match="no setting called colour"):
        Settings().changed(colour=1)
