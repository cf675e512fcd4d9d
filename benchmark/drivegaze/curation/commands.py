"""The commands that can follow from where a working folder stands. Each runs as it is printed."""

import shlex

from drivegaze.curation.workspace import DATASET, TABLE, Workspace


def next_commands(workspace: Workspace, is_exported: bool, lacks_texts: bool) -> dict[str, str]:
    """By what each is for. They hold the folder's whole path, so they run from anywhere."""
    record, folder, commands = workspace.record, workspace.folder.absolute(), {}

    def curate(step: str, *options: str) -> str:
        return shlex.join(["drivegaze", "curate", step, str(folder), *options])

    if not workspace.selected:
        if axes := list(record.pairs[0].strata):
            commands["To select by the dataset's strata"] = curate("select", f"--by={axes[0]}")
        commands[f"To select, once you have filled the column scenario of {TABLE}"] = curate("select")
        return commands
    if lacks_texts and all(pair.references for pair in record.pairs) and not record.keeps_texts:
        commands["To use the dataset's own texts"] = curate("caption", "--keep-texts")
    elif lacks_texts and record.has_pictures and not record.keeps_texts:
        commands["To have texts drafted, by a large model that is downloaded"] = curate(
            "caption", "--captioner", "qwen-vl"
        )
    commands[f"After you edit {TABLE}" if is_exported else "To write the dataset"] = curate("export")
    if is_exported:
        dataset = ["--dataset", "folder", "--root", str(folder / DATASET), "--split", record.split]
        commands["To list the dataset's frames"] = shlex.join(["drivegaze", "frames", *dataset])
    return commands
