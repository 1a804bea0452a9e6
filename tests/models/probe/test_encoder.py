import pytest

from kevui.models.probe.encoder import ENGLISH, MULTILINGUAL, Encoder, chosen_for

pytestmark = pytest.mark.usefixtures("encoder")


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("card", ENGLISH),
        ("Meine Karte ist noch nicht da und ich warte", MULTILINGUAL),
        ("カードが届かない", MULTILINGUAL),
    ],
)
def test_the_default_encoder_can_read_the_data(other, expected):
    assert chosen_for(["My card has not arrived yet", "Why was I charged twice?", other]) == expected


def test_the_end_of_a_long_state_is_read_and_a_second_encoder_needs_no_weights():
    start = "We spoke on Monday about several things. " * 45
    texts = [start + "My parcel is lost. " * 60, start + "I forgot my password. " * 60, "lost parcel \ud800", ""]
    parcel, password, sought, _ = first = Encoder(ENGLISH).vectors(texts)
    assert parcel @ sought > password @ sought + 0.05
    again = Encoder(ENGLISH)
    assert (again.vectors(texts) == first).all() and "_network" not in vars(again)
