"""The sample notes, which are made up, model-written and model-labelled, and the default model trained on them."""
