import pytest
from omegaconf import OmegaConf

from crowdkit.engine.build import construct
from crowdkit.engine.checks import check_training
from crowdkit.engine.config import (
    CONF,
    compose_config,
    options,
    options_of_kind,
    parse_overrides,
)
from crowdkit.errors import InputError


@pytest.mark.parametrize("experiment", options("experiment"))
def test_every_experiment_composes(experiment):
    cfg = compose_config("train", [f"experiment={experiment}"])
    check_training(cfg)
    OmegaConf.to_container(cfg, resolve=True, throw_on_missing=True)
    assert cfg.recipe == experiment
    construct(cfg.optim)


@pytest.mark.parametrize("model", options("model"))
def test_every_fitting_pair_has_a_length(model):
    kind = compose_config("train", [f"model={model}"]).model.fits.data
    for data in options_of_kind("data", kind):
        cfg = compose_config("train", [f"model={model}", f"data={data}"])
        check_training(cfg)
        assert cfg.trainer.max_steps > 0


@pytest.mark.parametrize("sweep", options("sweep"))
def test_every_value_of_every_sweep_composes(sweep):
    axes = OmegaConf.load(CONF / f"sweep/{sweep}.yaml").hydra.sweeper.params
    for axis in parse_overrides([f"{key}={values}" for key, values in axes.items()]):
        jobs = [
            compose_config("train", [f"sweep={sweep}", f"{axis.key_or_group}={v}"])
            for v in axis.sweep_string_iterator()
        ]
        for cfg in jobs:
            check_training(cfg)
            assert cfg.sweep_name == sweep
        assert len({OmegaConf.to_yaml(cfg) for cfg in jobs}) == len(jobs) > 1


def test_a_replaced_loss_leaves_nothing_behind():
    cfg = compose_config("train", ["experiment=paper/uot_qnrf", "loss=poisson"])
    assert "cost" not in cfg.loss
    assert (cfg.model.network.activation, cfg.model.cell_offset) == ("exp", 0.5)


def test_any_timm_name_is_a_backbone():
    assert compose_config("train", ["backbone=resnet50.tv_in1k"]).backbone.name == "resnet50.tv_in1k"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model=p2p"], "Choose from: .*p2pnet"),
        (["experiment=p2pnet_sha"], "Choose from: .*cpu/p2pnet_sha"),
        (["trainer.max_step=10"], "closest: trainer.max_steps"),
        (["batch_size=10"], "closest: data.batch_size"),
        (["trainer.max_steps=many"], "needs a value like"),
        (["model.threshold=auto"], "needs a number"),
        (["+trainer.devices=2"], "Choose from: max_steps"),
        (["trainer.precision=bf16"], "Choose from: .*bfloat16"),
        (["experiment=paper/pcb_market1501", "loss.triplet_weight=1"], "data.images_per_identity=4"),
        (["test=no"], "needs a value like"),
        (["data.root=my (old) photos"], "quote"),
        (["model=p2pnet", "loss=bayesian"], "loss=hungarian"),
        (["model=uot", "loss=hungarian"], "loss=generalized"),
        (["model=pcb", "data=sha"], "data=market1501"),
    ],
)
def test_mistakes_get_a_valid_choice(arguments, message):
    with pytest.raises(InputError, match=message):
        check_training(compose_config("train", arguments))
