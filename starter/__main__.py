"""Rebuilds the default model: `python -m cmner_starter`."""

import cmner
from cmner.model import bundled_model
from cmner.sample import sample

if __name__ == "__main__":
    cmner.train(sample(), "crf", copies=1, c1=0.2, iterations=30).save(bundled_model())
    bundled_model().chmod(0o755)  # unlike a user's model, it holds nothing private
