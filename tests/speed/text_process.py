"""One whole scoring process: text_process.py PAIRS.json (peer | index | PROTOCOL).

Prints the corpus scores, and the peak memory in MB of this process plus that of its largest child.
"""

import json
import resource
import sys
from pathlib import Path


def score(path, scorer):
    if scorer == "index":
        from drivegaze.metrics.text.meteor.paraphrases import paraphrase_table

        return {"entries": len(paraphrase_table().entries)}
    candidates, references = json.loads(Path(path).read_text(encoding="utf-8"))
    if scorer == "peer":
        sys.path.insert(0, str(Path(__file__).parents[1]))
        from metrics.text.peer import peer_scores

        return {metric: overall for metric, (overall, _) in peer_scores(candidates, references).items()}
    from drivegaze import score_texts

    scores = score_texts(candidates, references, protocol=scorer)
    assert len(scores.per_item) == len(scores.statistics) == len(candidates)
    return scores.corpus


def peak_megabytes():
    # A process's own ru_maxrss would start from that of whoever launched it.
    own = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    return (int(own.split()[1]) + resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1024


if __name__ == "__main__":
    print(json.dumps({"scores": score(*sys.argv[1:]), "megabytes": peak_megabytes()}))
