import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from results.made_up import drives

from drivegaze import InputError, Result
from drivegaze.results.store import Store, slug

DRIVES = drives()


def add(store, level, version=None, replace=False, **identity):
    return store.add([DRIVES.result(kld=np.full(80, level), **identity)], [version], replace)[0]


def test_the_same_numbers_add_nothing_and_others_are_the_next_version(tmp_path):
    store = Store(tmp_path)
    first = add(store, 1)
    written = first.path.read_bytes()
    assert [add(store, level).version for level in (1, 2, 2, 1)] == ["1", "2", "2", "3"]
    assert first.path.read_bytes() == written
    assert [add(store, 5, "v9").version, add(store, 6).version] == ["v9", "v10"]
    assert [result.version for result in store.load()] == ["1", "2", "3", "v9", "v10"]


def test_a_named_version_changes_only_when_asked_to(tmp_path):
    store = Store(tmp_path)
    add(store, 1, "final")
    add(store, 1, "final")
    with pytest.raises(InputError, match="--replace"):
        store.add([DRIVES.result("other", kld=np.ones(80)), DRIVES.result(kld=np.zeros(80))], ["final"] * 2)
    assert [result.overall["kld"] for result in store.load()] == [1]
    add(store, 2, "final", replace=True)
    [stored] = store.load()
    assert (stored.overall["kld"], stored.scores["kld"].mean()) == (2, 2)


def test_another_seed_joins_the_latest_version(tmp_path):
    store = Store(tmp_path)
    assert [
        add(store, level, seed=seed).version for level, seed in [(1, 0), (2, 1), (3, 0), (2, 1), (4, 1)]
    ] == list("11212")


def test_a_record_opens_whole_without_its_frame_scores(tmp_path):
    stored = Store(tmp_path).add([DRIVES.result(kld=np.random.default_rng(0).random(80))], [None])[0]
    stored.path.with_suffix(".parquet").unlink()
    loaded = Result.load(stored.path)
    assert loaded.record == stored.record
    assert loaded.record.numbers_digest() == loaded.record.checksum
    assert loaded.scores is None


def test_a_record_of_format_1_still_opens():
    result = Result.load(Path(__file__).with_name("format-1.json"))
    assert (result.model, result.frames, result.overall["kld"]) == ("model", 20, 9.5)
    assert result.table("action")["kld"].to_dict() == {"none": 7.5, "lat": 12.5}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-40], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[]", "not a sound result record"),
        (
            lambda text: json.dumps(json.loads(text) | {"format": 3, "novelty": 1}),
            "format version 3.*Upgrade",
        ),
        (lambda text: json.dumps(json.loads(text) | {"columns": ["frames"]}), "does not fit"),
        (lambda text: json.dumps(json.loads(text) | {"metrics": ["kld", "cc"]}), "no column for cc"),
    ],
)
def test_a_damaged_record_is_named(tmp_path, damage, message):
    path = add(Store(tmp_path), 1).path
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=f"{path.name}.*{message}"):
        Store(tmp_path).load()


def test_writers_at_once_lose_nothing(tmp_path):
    with ThreadPoolExecutor(6) as threads:
        versions = {
            result.version for result in threads.map(lambda level: add(Store(tmp_path), level), range(6))
        }
    assert len(versions) == len(Store(tmp_path).load()) == 6


@settings(derandomize=True, database=None)
@given(st.text(min_size=1), st.text(min_size=1))
def test_any_two_names_get_different_harmless_file_names(one, other):
    assert Path(slug(one)).name == slug(one)
    assert not slug(one).startswith((".", "-"))
    assert one == other or slug(one).lower() != slug(other).lower()


def test_a_seed_never_joins_a_version_of_another_backbone(tmp_path):
    store = Store(tmp_path)
    runs = [("small", 1), ("large", 2), ("small", 2), ("large", 1)]
    assert [
        add(store, level, seed=seed, card={"backbone": backbone}).version
        for level, (backbone, seed) in enumerate(runs)
    ] == list("1212")
    with pytest.raises(InputError, match="differs in backbone, regime"):
        add(store, 9, "1", seed=3, card={"regime": "full"})
