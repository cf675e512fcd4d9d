"""The metric `facts`. Every expected value is worked out by hand."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from meaning.cases import margins, read_cases
from metrics.text.helpers import FACTS

from drivegaze import InputError, compare_facts, score_texts

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
WORDS = """car cars van cyclist light lane the a no not is are red green parked braking turns overtaken by
to on left right ahead behind and or , . it which driver looks for of in xyz"""
texts = st.lists(st.sampled_from(WORDS.split()), max_size=25).map(" ".join)


def facts_in(text, **options):
    [found] = compare_facts([text], [[text]], **options)
    return set(found.matched)


def scores(candidate, *references, **options):
    corpus = score_texts([candidate], [references], **options).corpus
    return [corpus[key] for key in FACTS]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A white van is parked on the right.", "van; van: white; van: parked; van: right"),
        ("On the left, two lorries were waiting.", "truck; truck: left; truck: two; truck: stopped"),
        ("The van in the left lane isn't braking.", "van; van: left; van: not slowing"),
        ("The car on the left turns to the right.", "car; car: left; car: going right"),
        ("The bus is overtaken by a cyclist.", "bus; cyclist; cyclist: overtaking"),
        ("The child near the bus is crossing.", "child; child: crossing; bus"),
        ("Behind the bus is a taxi.", "bus; taxi; taxi: behind"),
        ("No cars or cyclists.", "no car; no cyclist"),
        ("Nobody is there.", "no pedestrian"),
        ("The truck is not moving.", "truck; truck: stopped"),
        ("The light went from red to green.", "traffic light; traffic light: green"),
        ("The driver sees the bus and slows down.", "bus; driver: slowing"),
        ("The driver waits for the bus to turn.", "bus; bus: turning; driver: stopped"),
        ("The driver looks left.", "gaze: left"),
        ("We watch the van. It is reversing.", "van; van: reversing"),
        ("Cars and vans on the left.", "car; car: left; van; van: left"),
        ("A car ahead on the right, under a blue awning.", "car; car: right"),
        (
            "Region 1: Van\nRegion 2: Red signal\nReason 1: To stop",
            "van; traffic light; traffic light: red; driver: stopped",
        ),
        ({"what": "The van", "why": "Parked cars"}, "van; car; car: parked"),
    ],
)
def test_the_facts_of_a_text(text, expected):
    assert facts_in(text) == set(expected.split("; "))


def test_precision_recall_and_f1_count_facts():
    # Shared: van, van: left. The reference also has van: white; the candidate, cyclist and cyclist: crossing.
    found = scores("A van on the left. A cyclist crosses.", "A white van is on the left.")
    assert found == pytest.approx([4 / 7, 2 / 4, 2 / 3])


def test_a_contradicted_thing_earns_nothing_and_is_shown():
    candidate, reference = "A green light, a van and a dog.", "The light is red. A van is braking."
    assert scores(candidate, reference) == pytest.approx([1 / 4, 1 / 4, 1 / 4])
    [found] = compare_facts([candidate], [[reference]])
    assert found.matched == ("van",)
    assert found.missed == ("traffic light", "traffic light: red", "van: slowing")
    assert found.contradicted == ("traffic light: green, for red",)
    assert found.extra == ("traffic light", "traffic light: green", "dog")


def test_attributes_stay_with_their_own_thing():
    reference = "A red car on the left and a white car on the right."
    assert scores("A white car on the left and a red car on the right.", reference)[0] == 0
    assert scores("To the right is a white vehicle. To the left is a red one.", reference)[0] == 1


def test_a_general_word_passes_for_its_kinds_and_one_kind_not_for_another():
    assert [scores(f"A {word}.", "A truck.")[0] for word in ("vehicle", "lorry", "bus")] == [1, 1, 0]


def test_hedging_and_listing_cost_precision():
    assert scores("The light is red or green.", "A red light.") == pytest.approx([2 / 3, 1 / 2, 1])
    listed = "There is a bus, a dog and a child on the left, on the right and ahead."
    assert scores(listed, "A bus on the left.")[1:] == pytest.approx([2 / 18, 1])


def test_the_reference_with_the_best_f1_gives_all_three():
    assert scores("A red van.", "A dog.", "A red van ahead.", "A van.") == pytest.approx([4 / 5, 1, 2 / 3])


def test_a_reference_without_facts_rewards_only_its_own_words():
    assert [scores(text, "To be careful.")[0] for text in ("", "x", "A van.", "to be careful")] == [
        0,
        0,
        0,
        1,
    ]


def test_each_part_has_its_own_facts():
    layout = "The street is wet. The gaze is on the {}. It will shift to the {}. That needs care."
    candidate, reference = layout.format("van", "cyclist"), layout.format("cyclist", "van")
    assert [scores(candidate, reference, part=part)[0] for part in ("all", "now", "next")] == [1, 0, 0]
    assert compare_facts([candidate], [[reference]], part="now")[0].missed == ("cyclist",)


@seeded
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4))
def test_an_items_scores_are_shares_that_no_other_item_moves(items):
    together = score_texts([one for one, _ in items], [[other] for _, other in items]).per_item[list(FACTS)]
    assert ((together >= 0) & (together <= 1)).all(axis=None)
    assert together.iloc[-1].tolist() == scores(*items[-1])


@seeded
@given(texts.filter(lambda text: any(map(str.isalpha, text))))
def test_a_text_scores_one_against_itself_and_silence_scores_nothing(text):
    assert scores(text, text) == [1, 1, 1]
    assert scores("", text) == [0, 0, 0]


def test_the_longest_lists_of_things_and_sides_are_scored():
    text = "cars, vans, dogs, " * 2000 + "on the left, on the right, " * 2000
    assert scores(text, "A car on the left.")[2] == 1


@pytest.mark.parametrize("name", ["development", "reported"])
def test_a_true_paraphrase_beats_a_false_near_copy_three_times_in_four(name):
    assert (margins(read_cases(name))["facts"] > 0).mean() >= 0.75


OWN = """
[things.rickshaw]
words = ["{cycle|auto|} rickshaw", "tuk-tuk"]
kind_of = "vehicle"

[actions.skidding]
words = ["skid*"]

[actions.slowing]
words = ["drop* anchor"]
"""


def test_a_vocabulary_adds_to_the_built_in_one_under_its_own_name(tmp_path):
    (file := tmp_path / "my-words.toml").write_text(OWN)
    corpus = score_texts(["Tuk-tuks skidded."], [["An auto rickshaw is skidding."]], metrics=[file]).corpus
    assert (corpus["facts"], corpus["my_words"], corpus["my_words_recall"]) == (0, 1, 1)
    assert facts_in("The van dropped anchor.", vocabulary=file) == {"van", "van: slowing"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[things.a", "cannot be read as TOML"),
        ("[thing.a]", "thing: Extra inputs"),
        ('[things.a]\nwords = "b"', "things.a.words"),
        ('[things.a]\nwords = ["{b|c"]', "as {one|other}"),
        ('[things.a]\nwords = ["St. Bernard"]', "without a full stop"),
        (f'[things.a]\nwords = ["{"{b|c} " * 20}"]', "more than 10,000 combinations"),
        ('[things.a]\nkind_of = "b"', "'b' is no thing or region"),
        ('[things.vehicle]\nkind_of = "car"', "is a kind of itself"),
        ('[states.a]\nopposite = "b"', "'b' is no state or action"),
        ('[actions.a]\nheading = "up"', "'up' is no direction"),
        ("[regions.car]", "'car' is the name of two entries"),
        ('[things.a]\nwords = ["c"]\n[states.b]\nwords = ["C"]', "'c' is listed under two meanings"),
    ],
)
def test_a_faulty_vocabulary_is_refused_with_its_cause(tmp_path, content, cause):
    (file := tmp_path / "words.toml").write_text(content)
    with pytest.raises(InputError) as refusal:
        score_texts(["a"], [["a"]], metrics=[file])
    assert str(file) in str(refusal.value)
    assert cause in str(refusal.value)
