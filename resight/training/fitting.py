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
from resight.training.examples import PAPERS_CPSN

Similarity: TypeAlias = Callable[[Tensor], Tensor]
"""From samples × heads × cells × channels, of unit length, to samples × samples."""

_BATCH_IDENTITIES, _BATCH_VIEWS = 16, 4
_CHECK_EVERY = 20
_MOST_CHECKED = 200


@dataclass(frozen=True)
class Samples:
    features: Array
    """Samples × heads × cells × channels."""
    identities: Array

    @property
    def can_teach(self) -> bool:
        """Whether it holds a matching pair and one that does not match."""
        return 1 < len(set(self.identities)) < len(self.identities)


def headwise(features: Tensor) -> Tensor:
    """The mean cosine, head by head: part with part, or stripe with stripe."""
    flat = features.flatten(1)
    return flat @ flat.T / features.shape[1]


def pointwise(features: Tensor) -> Tensor:
    """CPSN's equation 6, in a form that has gradients."""
    responses = torch.einsum("amic,bnjc->abmnij", features, features).flatten(-2)
    return responses.topk(PAPERS_CPSN.top_responses, sorted=False).values.mean((2, 3, 4))


def fit_heads(
    train: Samples, check: Samples, similarity: Similarity, settings: TrainingSettings
) -> Array | None:
    """A matrix for each head, or None if none ranks the `check` identities better than no head does.

    Each is the identity plus a change of low rank, so a few hundred videos cannot undo the pretraining.
    """
    if not (train.can_teach and check.can_teach):
        return None
    device = "cuda" if torch.cuda.is_available() else "cpu"
    random, generator = np.random.default_rng(settings.seed), torch.Generator().manual_seed(settings.seed)
    _, heads, _, channels = train.features.shape
    down = (torch.randn(heads, channels, settings.rank, generator=generator) / channels**0.5).to(device)
    up = torch.zeros(heads, settings.rank, channels, device=device)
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
        circle_loss(*compare(train, _batch(train.identities, random)), settings).backward()
        optimiser.step()
        if step % _CHECK_EVERY == 0:
            with torch.no_grad():
                if (quality := _average_precision(*compare(check, checked))) > best_quality:
                    best, best_quality = (
                        np.eye(channels, dtype=np.float32) + (down @ up).cpu().numpy(),
                        quality,
                    )
    return best


def circle_loss(
    similarities: Tensor, positive: Tensor, negative: Tensor, settings: TrainingSettings
) -> Tensor:
    margin, scale, fixed = settings.margin, settings.scale, similarities.detach()
    pulls = -scale * (1 + margin - fixed).clamp_min(0) * (similarities - 1 + margin)
    pushes = scale * (fixed + margin).clamp_min(0) * (similarities - margin)
    anchors = positive.any(1)
    pull = pulls.masked_fill(~positive, -torch.inf)[anchors].logsumexp(1)
    push = pushes.masked_fill(~negative, -torch.inf)[anchors].logsumexp(1)
    return functional.softplus(pull + push).mean()


def _batch(identities: Array, random: np.random.Generator) -> Array:
    """A few views each of several identities, the first of which has more than one."""
    names, counts = np.unique(identities, return_counts=True)
    chosen = dict.fromkeys([random.choice(names[counts > 1]), *random.permutation(names)[:_BATCH_IDENTITIES]])
    return np.concatenate(
        [random.permutation(np.flatnonzero(identities == name))[:_BATCH_VIEWS] for name in chosen]
    )


def _average_precision(similarities: Tensor, positive: Tensor, negative: Tensor) -> float:
    """Over all pairs in one ranking, since one threshold has to serve them all."""
    pairs = positive | negative
    hits = positive[pairs][similarities[pairs].argsort(descending=True)]
    return float((hits.cumsum(0) / torch.arange(1, len(hits) + 1, device=hits.device))[hits].mean())
