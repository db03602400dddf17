"""The one training loop."""

import copy
import math
import random
import re
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cmner import progress
from cmner.batch import Ints
from cmner.errors import CmnerError, log
from cmner.files import staged
from cmner.tagging import TagSet
from cmner_neural.loss import CrfLoss
from cmner_neural.network import Network
from cmner_neural.options import BertOptions, NeuralOptions
from cmner_neural.pieces import Piece, pad

CHECKPOINT_FORMAT = 2
CHECKPOINT_SECONDS = 180
MAX_STRETCH = 5
WARM_UP = 0.06


@dataclass
class Examples:
    """`versions[i]` holds the pieces of note i and of each of its substituted copies."""

    ids: Ints
    tags: Ints
    versions: list[list[list[Piece]]]

    def batches(self, size: int, generator: random.Random) -> list[list[Piece]]:
        """One epoch: a version of each note, in shuffled batches of pieces of similar length."""
        pieces = [piece for versions in self.versions for piece in generator.choice(versions)]
        pieces.sort(key=lambda piece: piece.size + 6 * generator.random())
        batches = [pieces[first : first + size] for first in range(0, len(pieces), size)]
        generator.shuffle(batches)
        return batches


def by_rate(network: Network, options: NeuralOptions) -> dict[float, list[torch.nn.Parameter]]:
    """The parameters at each peak rate. An encoder's lower layers know the most general things, and move least."""
    groups = defaultdict(list)
    for name, parameter in network.named_parameters():
        rate = options.rate
        if isinstance(options, BertOptions) and (name.startswith("bert.") or parameter is network.characters):
            layer = re.search(r"\.layers?\.(\d+)\.", name)
            above = network.bert.config.num_hidden_layers - (int(layer[1]) + 1 if layer else 0)
            rate = options.encoder_rate * options.layer_decay**above
        groups[rate].append(parameter)
    return groups


class Loop:
    """Trains a network, and leaves it with the weights of its best epoch. Checkpoints hold tensors, and no text."""

    def __init__(self, network: Network, options: NeuralOptions, examples: Examples, tags: TagSet, crf: bool) -> None:
        self.network, self.options, self.examples, self.tags, self.crf = network, options, examples, tags, crf
        self.device = network.start.device
        self.averaged = copy.deepcopy(network) if options.averaging else network
        groups = [{"params": group, "peak": rate} for rate, group in by_rate(network, options).items()]
        self.optimizer = torch.optim.Adam(groups, fused=self.device.type != "mps")
        self.scaler = torch.GradScaler("cuda", enabled=self.device.type == "cuda")
        self.part_size = options.batch_size
        self.state: dict[str, Any] = {"batch": 0, "steps": 0, "seconds": 0.0, "history": [], "best": None}

    def run(self, name: str, dev_f1: Callable[[Network], float] | None, checkpoint: Path) -> list[dict[str, float]]:
        """Returns the dev F1 of each epoch. With no dev notes, the last epoch is kept."""
        if checkpoint.exists():
            self._resume(checkpoint)
        state, options = self.state, self.options
        history: list[dict[str, float]] = state["history"]
        steps = math.ceil(sum(len(versions[0]) for versions in self.examples.versions) / options.batch_size)
        epochs = min(max(options.epochs, math.ceil(options.min_steps / steps)), MAX_STRETCH * options.epochs)
        saved = time.monotonic()
        started = saved - state["seconds"]

        def save() -> float:
            state["seconds"] = time.monotonic() - started
            self._save(checkpoint)
            return time.monotonic()

        with progress.task(f"Training {name}", epochs - len(history)) as advance:
            while len(history) < epochs and not self._stalled():
                epoch = len(history)
                batches = self.examples.batches(options.batch_size, random.Random(f"{options.seed}/{epoch}"))
                advance(state["batch"] / len(batches))
                while state["batch"] < len(batches):
                    self._step(batches[state["batch"]], (epoch + (state["batch"] + 0.5) / len(batches)) / epochs)
                    state["batch"] += 1
                    advance(1 / len(batches))
                    if time.monotonic() - saved > CHECKPOINT_SECONDS:
                        saved = save()
                f1 = dev_f1(self.averaged) if dev_f1 else 0.0
                if f1 >= max((past["f1"] for past in history), default=0):
                    state["best"] = {key: value.cpu().clone() for key, value in self.averaged.state_dict().items()}
                history.append({"epoch": epoch + 1, "f1": f1, "seconds": round(time.monotonic() - started, 1)})
                log.info(f"{name}: epoch {epoch + 1} of {epochs}" + f", dev F1 {f1:.2%}" * bool(dev_f1))
                state["batch"] = 0
                saved = save()
        self.network.load_state_dict(state["best"])
        return history if dev_f1 else []

    def _stalled(self) -> bool:
        scores = [epoch["f1"] for epoch in self.state["history"]]
        return any(scores) and len(scores) - 1 - scores.index(max(scores)) >= self.options.patience

    def _step(self, pieces: list[Piece], done: float) -> None:
        options, steps = self.options, self.state["steps"]
        torch.manual_seed(options.seed << 32 | steps)  # so that a resumed run drops out what an unbroken one would
        self.network.train()
        while True:
            self.optimizer.zero_grad()
            try:
                for first in range(0, len(pieces), self.part_size):
                    self.scaler.scale(self._loss(pieces[first : first + self.part_size]) / len(pieces)).backward()
                break
            except torch.OutOfMemoryError:
                if self.part_size == 1:
                    raise CmnerError("out of memory even with one piece at a time; lower length or layers") from None
                self.part_size //= 2
                log.info(f"Out of memory: going on with {self.part_size} pieces at a time")
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * (min(done / WARM_UP, (1 - done) / (1 - WARM_UP)) if options.decay else 1)
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), options.clip)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        if options.averaging:
            with torch.no_grad():
                for mean, weight in zip(self.averaged.parameters(), self.network.parameters(), strict=True):
                    mean.lerp_(weight, max(1 - options.averaging, 9 / (10 + steps)))
        self.state["steps"] += 1

    def _loss(self, pieces: list[Piece]) -> torch.Tensor:
        network = self.network
        ids, lengths = (torch.from_numpy(array).to(self.device) for array in pad(self.examples.ids, pieces))
        with torch.autocast("cuda", enabled=self.device.type == "cuda"):
            padded = network(ids, lengths)
        positions = torch.arange(ids.shape[1], device=self.device)
        emissions = padded[(positions > 0) & (positions < lengths.unsqueeze(1) - 1)].float()
        tags = np.concatenate([self.examples.tags[piece.start : piece.end] for piece in pieces])
        loss: torch.Tensor
        if self.crf:
            offsets = np.cumsum([0] + [piece.size for piece in pieces])
            chain = network.transitions, network.start, network.end
            with np.errstate(all="ignore"):
                loss = CrfLoss.apply(emissions, *chain, tags, offsets, self.tags.allowed)  # type: ignore[no-untyped-call]
        else:
            loss = torch.nn.functional.cross_entropy(emissions, torch.from_numpy(tags).to(self.device), reduction="sum")
        if not math.isfinite(loss.item()):
            raise CmnerError(f"the loss is not finite at step {self.state['steps'] + 1}; try a lower rate")
        return loss

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "averaged": self.averaged, "optimizer": self.optimizer}

    def _save(self, path: Path) -> None:
        with staged(path) as new:
            torch.save({"state": self.state} | {name: part.state_dict() for name, part in self._parts().items()}, new)

    def _resume(self, path: Path) -> None:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        self.state = saved["state"]
        for name, part in self._parts().items():
            part.load_state_dict(saved[name])
        log.info(f"Resuming from the checkpoint in epoch {len(self.state['history']) + 1}")
