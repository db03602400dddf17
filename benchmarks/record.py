"""Trains the most accurate ensemble and scores it. If it is stopped, the same command goes on where it was."""

import accuracy

MEMBERS = [
    "crf",
    "dictionary",
    "bilstm-crf",
    "bert-bilstm-crf preset=best",
    "bert-bilstm-crf preset=long seed=1",
    "bert-bilstm-crf preset=fast seed=2",
]

accuracy.compare(accuracy.arguments(__doc__).parse_args(), MEMBERS, ensemble=True)
