"""The public corpora, and models trained on them, cached outside the repository."""

import argparse
import hashlib
import logging
from pathlib import Path
from typing import NamedTuple

import cmner
from cmner import training
from cmner.document import checksum
from cmner.files import cache_folder
from cmner.terms import bundled_terms


class Corpus(NamedTuple):
    train: list
    dev: list
    test: list


def arguments(description):
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    logging.getLogger("cmner").setLevel(logging.INFO)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds ccks2019/ and cmedqaner/")
    return parser


def ccks2019(data):
    """Every tenth training note is dev."""
    folder = data / "ccks2019"
    notes = list(cmner.read(sorted(folder.glob("subtask1_training_part*"))))
    train = [note for number, note in enumerate(notes, 1) if number % 10]
    return Corpus(train, notes[9::10], list(cmner.read(folder.glob("subtask1_test_set_with_answer*"))))


def cmedqaner(data):
    return Corpus(*(list(cmner.read(data / "cmedqaner" / f"{split}.txt")) for split in Corpus._fields))


def model_folder(recipe, train, dev=()):
    """Trains `plugin key=value ...`, unless the same options, notes and dictionaries have been trained before."""
    plugin, *pairs = recipe.split()
    settings = dict(pair.split("=") for pair in pairs)
    facts = training.create(plugin, settings).options, checksum(train), checksum(dev), bundled_terms()
    folder = cache_folder() / "benchmarks" / f"{plugin}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}"
    if not folder.exists():
        cmner.train(train, plugin, dev=dev, **settings).save(folder)
    return folder


def trained(recipe, train, dev=()):
    return cmner.load(model_folder(recipe, train, dev), context=False)


def strict_f1(model, notes):
    return 100 * cmner.evaluate(notes, model.stream(notes)).strict.f1
