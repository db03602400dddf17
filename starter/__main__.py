"""Rebuilds the default model: `python -m cmner_starter`."""

import cmner
from cmner.sample import sample
from cmner.store import bundled_model

if __name__ == "__main__":
    cmner.train(sample(), "crf", copies=2, c1=0.3, c2=0.2, iterations=80).save(bundled_model())
    bundled_model().chmod(0o755)  # unlike a user's model, it holds nothing private
