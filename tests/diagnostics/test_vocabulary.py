import pytest

from drivegaze import InputError
from drivegaze.diagnostics import Vocabulary

W3DA = (
    "1. Number of regions: 2\n2. Region 1: The Lead Car\nRegion 2: Left lane\n"
    "3. Reason 1: A pedestrian may cross.\nReason 2: To pass the bus."
)
SCENE = "The scene shows buses. The current gaze focuses on the stop sign. The gaze will shift to the truck"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("the pedestrians on the right and the road ahead", "pedestrian (right); road (ahead)"),
        ("The white van in the left-hand lane", "vehicle (left)"),
        ("the car ahead on the left", "vehicle (left)"),
        ("the cyclist on the right of the lead vehicle", "cyclist (right); vehicle (ahead)"),
        ("the traffic lights ahead", "traffic light"),
        ("the pedestrian crossing", "crosswalk"),
        ("a pedestrian crossing the road", "pedestrian"),
        ("looking to the left", "left"),
        ("No pedestrians nearby, only a bus", "bus"),
        ("We have the right of way and she cares", ""),
        ("", ""),
        (W3DA, "vehicle (ahead); lane (left)"),
        ({"what": "a truck", "why": "a child may run out"}, "truck"),
        (f"{SCENE}. This is because a car may come.", "stop sign"),
        (f"{SCENE}, as it is near.", "stop sign"),
        ("A bus. A car. A truck. A cyclist.", "bus; vehicle; truck; cyclist"),
    ],
)
def test_what_an_explanation_names(text, named):
    assert "; ".join(map(str, Vocabulary.load().mentions(text))) == named


def test_a_file_replaces_the_built_in_words(tmp_path):
    file = tmp_path / "german.toml"
    file.write_bytes(
        '\ufeffformat = 1\r\n[things.walker]\r\nwords = ["Fußgänger"]\r\nlabels = ["Person"]'.encode()
    )
    assert Vocabulary.load(file).mentions("Ein FUSSGÄNGER, and a car") == (("walker", ""),)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("format = 2", "format"),
        ("format = 1\nwords = [", "TOML"),
        (
            "format = 1\n[regions.sky]\nwords = ['sky']\nbox = [0, 0, 1280, 300]",
            "regions.sky.box: .* fractions",
        ),
        (
            "format = 1\nignored = ['car']\n[things.car]\nwords = ['Car']\nlabels = []",
            "'car' .* two meanings",
        ),
        ("format = 1\n[things.car]\nwords = []\nlabels = []\nignores = ['up']", "'up' .* no direction"),
    ],
)
def test_a_faulty_file_is_named_with_its_cause(tmp_path, content, cause):
    (file := tmp_path / "words.toml").write_text(content)
    with pytest.raises(InputError, match=f"words.toml: .*{cause}"):
        Vocabulary.load(file)
