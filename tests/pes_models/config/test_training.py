import inspect
from dataclasses import fields, replace
from typing import get_args

import pytest

from perception_stitching.cli.commands.train import command
from pes_models.config.decoder_kinds import DECODER_KINDS, DecoderName
from pes_models.config.methods import with_method
from pes_models.config.presets import PRESETS
from pes_models.config.training import TrainingConfig
from pes_models.errors import InputError
from pes_models.networks.decoders import DECODERS


def test_every_training_option_is_on_the_command_line():
    assert {one.name for one in fields(TrainingConfig)} <= {*inspect.signature(command).parameters}


def test_only_the_options_that_are_given_change_a_preset():
    own = replace(with_method(PRESETS["default"], "l1-l2"), backbone="resnet34", augment=("conv",))
    assert TrainingConfig(preset=own).resolved_preset() == own
    changed = TrainingConfig(preset=own, shift=False, solo=False, augment=[]).resolved_preset()
    assert changed == replace(own, shifted=False, solo_weight=0.0, augment=())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "paper", "live_batch_norm": True}, "--live-batch-norm needs a frozen trunk"),
        ({"backbone": "resnet19"}, "Did you mean 'resnet18'"),
    ],
)
def test_a_config_that_cannot_be_trained_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        TrainingConfig(**options)


def test_every_decoder_has_a_name_a_kind_and_a_network():
    assert {*get_args(DecoderName)} == DECODER_KINDS.keys() == DECODERS.keys()
