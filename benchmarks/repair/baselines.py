"""What one could do with the same replays without `pes adapt`: clone behaviour from them."""

from dataclasses import replace

import numpy as np
import torch

import perception_stitching as pes
from pes_models.anchors.anchor_set import DEFAULT_COUNT
from pes_models.dataset.folder import open_dataset
from pes_models.dataset.stored_images import view_ids
from pes_models.evaluation.encodings import states_of
from pes_models.networks.policy import load_policy, save_policy
from pes_models.train.frame_cache import FeatureExtractor, FrameCache, Preparation

FINE_TUNING_STEPS = 500
FINE_TUNING_RATE = 1e-3
BATCH = 64


def from_scratch(replays, out, seed):
    """`pes anchors` and `pes train`, with their defaults, on the replays alone."""
    anchors = out.with_name(f"{out.name}-anchors.json")
    count = min(DEFAULT_COUNT, open_dataset(replays).steps // 2)
    pes.anchors(replays, anchors, count=count, seed=seed, force=True)
    pes.train(replays, anchors, out, seed=seed, force=True)


def fine_tune(original, replays, out, seed):
    """Go on training all but the trunks, with the usual loss and the anchors' embeddings fixed."""
    policy, dataset = load_policy(original), open_dataset(replays)
    episodes = list(dataset.by_source().values())
    features = Preparation(FeatureExtractor(policy.encoders[0].trunk, torch.device("cpu")))
    caches = [FrameCache(episodes, camera, features) for camera in dataset.setup.cameras]
    states = torch.cat([states_of(policy, episode) for episode in episodes])
    actions = torch.from_numpy(np.concatenate([episode.action for episode in episodes]))
    parameters = [value for value in policy.parameters() if value.requires_grad]
    optimizer = torch.optim.Adam(parameters, FINE_TUNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, FINE_TUNING_STEPS)
    for frames in np.random.default_rng(seed).integers(
        len(states), size=(FINE_TUNING_STEPS, BATCH)
    ):
        encodings = [
            encoder.represent(encoder.find_keypoints(cache[frames].float())).unsqueeze(1)
            for encoder, cache in zip(policy.encoders, caches, strict=True)
        ]
        hidden, _ = policy.decoder(encodings, states[frames].unsqueeze(1))
        optimizer.zero_grad()
        policy.decoder.head.negative_log_likelihood(hidden.squeeze(1), actions[frames]).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        schedule.step()
    slots = zip(policy.manifest.encoders, episodes[0].setup.camera_names, strict=True)
    encoders = tuple(replace(spec, fitted_on=view_ids(episodes, name)) for spec, name in slots)
    policy.manifest = replace(policy.manifest, setup=dataset.setup, encoders=encoders)
    save_policy(policy, out, force=True)
