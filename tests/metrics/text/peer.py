"""The original scorers of pycocoevalcap, which need Java."""

import shutil

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

HAS_JAVA = shutil.which("java") is not None


def tokenized(lists):
    captions = {item: [{"caption": text} for text in texts] for item, texts in enumerate(lists)}
    return list(PTBTokenizer().tokenize(captions).values())


def peer_scores(candidates, references, meteor=None):
    """Each metric's corpus value and item values, as the COCO evaluation computes them."""
    truth = dict(enumerate(tokenized(references)))
    answers = dict(enumerate(tokenized([text] for text in candidates)))
    overall, per_item = Bleu(4).compute_score(truth, answers, verbose=0)
    scores = {f"bleu{n + 1}": (overall[n], per_item[n]) for n in range(4)}
    scorers = {"meteor": meteor or Meteor(), "rouge_l": Rouge(), "cider_d": Cider()}
    return scores | {name: scorer.compute_score(truth, answers) for name, scorer in scorers.items()}
