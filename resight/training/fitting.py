"""Fits linear heads with Circle loss (Sun et al. 2020), on CUDA where there is one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from resight.models.arrays import Array
from resight.settings.reid import TrainingSettings
from resight.vision.tracking.cpsn import TOP_RESPONSES

RANK = 32
"""A head changes its input by a matrix of this rank. Higher can learn more, and needs more identities."""
MARGIN = 0.25
"""Circle loss aims at similarities above one minus this for a match, and below this otherwise."""
SCALE = 32
"""This is Circle loss's gamma. Higher attends more to the hardest pairs, and to wrong labels."""

Similarity: TypeAlias = Callable[[Tensor], Tensor]
"""A similarity maps samples × heads × cells × channels, of unit length, to samples × samples."""

_BATCH_IDENTITIES, _BATCH_VIEWS = 16, 4
_CHECK_EVERY = 20
_MOST_CHECKED = 200


@dataclass(frozen=True)
class Samples:
    features: Array
    """Its axes are samples, heads, cells and channels."""
    identities: Array

    @property
    def can_teach(self) -> bool:
        """Tell whether it holds a matching pair and one that does not match."""
        return 1 < len(set(self.identities)) < len(self.identities)


def headwise(features: Tensor) -> Tensor:
    """Return the mean cosine, head by head: part with part, or stripe with stripe."""
    flat = features.flatten(1)
    return flat @ flat.T / features.shape[1]


def pointwise(features: Tensor) -> Tensor:
    """Compute CPSN's equation 6, in a form that has gradients."""
    responses = torch.einsum("amic,bnjc->abmnij", features, features).flatten(-2)
    return responses.topk(TOP_RESPONSES, sorted=False).values.mean((2, 3, 4))


def fit_heads(
    train: Samples, check: Samples, similarity: Similarity, settings: TrainingSettings
) -> Array | None:
    """Fit a matrix for each head. Return None if they rank the `check` identities no better than no head.

    Each is the identity plus a change of low rank, so a few hundred videos cannot undo the pretraining.
    """
    if not (train.can_teach and check.can_teach):
        return None
    device = "cuda" if torch.cuda.is_available() else "cpu"
    random, generator = np.random.default_rng(settings.seed), torch.Generator().manual_seed(settings.seed)
    _, heads, _, channels = train.features.shape
    down = (torch.randn(heads, channels, RANK, generator=generator) / channels**0.5).to(device)
    up = torch.zeros(heads, RANK, channels, device=device)
    optimiser = torch.optim.AdamW([down.requires_grad_(), up.requires_grad_()], settings.learning_rate)

    def compare(samples: Samples, chosen: Array) -> tuple[Tensor, Tensor, Tensor]:
        features = torch.as_tensor(samples.features[chosen], dtype=torch.float32, device=device)
        same = torch.as_tensor(samples.identities[chosen, None] == samples.identities[chosen], device=device)
        positive = same & ~torch.eye(len(chosen), dtype=torch.bool, device=device)
        return similarity(functional.normalize(features + features @ down @ up, dim=-1)), positive, ~same

    checked = np.argsort(check.identities, kind="stable")[:_MOST_CHECKED]
    with torch.no_grad():
        best, best_quality = None, _average_precision(*compare(check, checked))
    for step in range(1, settings.steps + 1):
        optimiser.zero_grad()
        circle_loss(*compare(train, _batch(train.identities, random))).backward()
        optimiser.step()
        if step % _CHECK_EVERY == 0:
            with torch.no_grad():
                if (quality := _average_precision(*compare(check, checked))) > best_quality:
                    best, best_quality = (
                        np.eye(channels, dtype=np.float32) + (down @ up).cpu().numpy(),
                        quality,
                    )
    return best


def circle_loss(similarities: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    fixed = similarities.detach()
    pulls = -SCALE * (1 + MARGIN - fixed).clamp_min(0) * (similarities - 1 + MARGIN)
    pushes = SCALE * (fixed + MARGIN).clamp_min(0) * (similarities - MARGIN)
    anchors = positive.any(1)
    pull = pulls.masked_fill(~positive, -torch.inf)[anchors].logsumexp(1)
    push = pushes.masked_fill(~negative, -torch.inf)[anchors].logsumexp(1)
    return functional.softplus(pull + push).mean()


def _batch(identities: Array, random: np.random.Generator) -> Array:
    """Draw a few views each of several identities, the first of which has more than one."""
    names, counts = np.unique(identities, return_counts=True)
    chosen = dict.fromkeys([random.choice(names[counts > 1]), *random.permutation(names)[:_BATCH_IDENTITIES]])
    return np.concatenate(
        [random.permutation(np.flatnonzero(identities == name))[:_BATCH_VIEWS] for name in chosen]
    )


def _average_precision(similarities: Tensor, positive: Tensor, negative: Tensor) -> float:
    """Rank all pairs together, since one threshold has to serve them all."""
    pairs = positive | negative
    hits = positive[pairs][similarities[pairs].argsort(descending=True)]
    return float((hits.cumsum(0) / torch.arange(1, len(hits) + 1, device=hits.device))[hits].mean())
