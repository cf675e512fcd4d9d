from drivegaze.datasets.scout.files import SCOUT
from drivegaze.digests import digest_file


def test_the_listed_checksums_are_those_of_the_real_files(annotations):
    folder = annotations / "extra_annotations"
    assert {name: digest_file(folder / name) for name in SCOUT.checksums} == SCOUT.checksums


def test_only_the_needed_files_are_downloaded_and_only_once(cli, serve, annotations):
    requested = serve(annotations / "extra_annotations")
    first = cli("run center --dataset lbw-gaze --limit 50 --json")
    assert "Downloading annotations" in first.err
    assert "terms" in first.err
    assert all(path.startswith("/LBW/") and "Subject16" not in path for path in requested)
    count = len(requested)
    assert count == len(set(requested))

    local = cli("run center --dataset lbw-gaze --limit 50 --json --annotations", annotations)
    assert cli("run center --dataset lbw-gaze --limit 50 --json").json == first.json == local.json
    assert len(requested) == count


def test_a_file_with_the_wrong_checksum_is_refused_and_not_kept(cli, serve, tmp_path):
    (tmp_path / "served/LBW").mkdir(parents=True)
    (tmp_path / "served/LBW/train_test.json").write_text('{"test": []}')
    serve(tmp_path / "served")
    outcome = cli("run center --dataset lbw-gaze")
    assert outcome.status == 2
    assert "checksum is wrong" in outcome.err
    assert not list((tmp_path / "cache").rglob("*.json"))


def test_offline_the_message_says_how_to_supply_the_folder(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))
    outcome = cli("run center --dataset dreyeve-gaze")
    assert outcome.status == 2
    assert "no connection" in outcome.err
    assert "--annotations" in outcome.err
