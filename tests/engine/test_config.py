from importlib import import_module
from itertools import cycle

import pytest
from omegaconf import OmegaConf

from crowdkit.engine.build import construct
from crowdkit.engine.checks import check_training
from crowdkit.engine.config import compose_config, parse_overrides
from crowdkit.engine.resolving import network_class, task_class, training_config
from crowdkit.errors import InputError
from crowdkit.fit.options import CONF, options, options_of_kind, resolved_option
from crowdkit.runs.settings import leaves


def resolved_model(model):
    return OmegaConf.load(CONF / f"model/{model}.yaml")


def checked(*arguments):
    config = training_config(compose_config("train", arguments), arguments)
    check_training(config)
    return config


@pytest.mark.parametrize("experiment", options("experiment"))
def test_every_experiment_composes(experiment):
    config = checked(f"experiment={experiment}")
    assert config["recipe"] == experiment
    construct(config["optim"])


@pytest.mark.slow
@pytest.mark.parametrize("model", options("model"))
def test_every_fitting_pair_has_a_length(model):
    kind = network_class(resolved_model(model)).predictor_class.kind
    for data in options_of_kind("data", kind):
        assert checked(f"model={model}", f"data={data}")["trainer"]["max_steps"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("sweep", options("sweep"))
def test_every_value_of_every_sweep_composes(sweep):
    axes = OmegaConf.load(CONF / f"sweep/{sweep}.yaml").hydra.sweeper.params
    for axis in parse_overrides([f"{key}={values}" for key, values in axes.items()]):
        jobs = [
            compose_config("train", [f"sweep={sweep}", f"{axis.key_or_group}={v}"])
            for v in axis.sweep_string_iterator()
        ]
        for cfg in jobs:
            check_training(training_config(cfg, []))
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
        (["trainer.max_steps=many"], "needs a whole number"),
        (["model.threshold=auto"], "needs a number"),
        (["trainer.logger=false"], "Use logger="),
        (["+ema.decay=0.999"], "Nothing reads the setting ema"),
        (["+root=elsewhere"], "Nothing reads the setting root"),
        (["+data.seed=5"], "Use seed="),
        (["+optim.optimizer.lr=5"], "Use optim.lr="),
        (["+callbacks.swa._target_=lightning.pytorch.callbacks.StochasticWeightAveraging"], "select_on=last"),
        (["+callbacks=mine"], "Choose from: early_stopping"),
        (["+callbacks.mine.decay=0.9"], "need a _target_"),
        (["+logger.project=x"], "need a _target_"),
        (["+backbone.depth=3"], "Choose from: name"),
        (["+data.fold=2"], "Nothing reads data.fold"),
        (["model.network.name=mine"], "No network is registered"),
        (["model._target_=mine.Task"], "cannot be imported"),
        (["trainer.precision=bf16-true"], "Choose from: .*bfloat16"),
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
        checked(*arguments)


@pytest.mark.parametrize(
    "file",
    sorted(CONF.glob("model/*.yaml")) + sorted(CONF.glob("experiment/**/*.yaml")),
    ids=lambda f: f.stem,
)
def test_no_model_or_experiment_writes_into_a_group_that_it_chooses(file):
    assert not {"loss", "optim", "callbacks", "logger", "strategy"} & set(OmegaConf.load(file))


@pytest.mark.slow
@pytest.mark.parametrize(
    "choice",
    [f"model={name}" for name in options("model")]
    + [f"experiment={name}" for name in options("experiment") if "paper" not in name],
)
def test_a_chosen_loss_optimiser_or_dataset_is_as_its_file_says(choice):
    base = training_config(compose_config("train", [choice]), [])
    losses = options_of_kind("loss", task_class(base).loss_kind)
    datasets = options_of_kind("data", network_class(base).predictor_class.kind)
    datasets = [
        name for name in datasets if name not in ("points", base["data"]["name"])
    ]  # points fine-tunes
    for loss, optim, data in zip(losses, cycle(["adamw", "sgd_pcb"]), cycle(datasets)):
        config = checked(choice, f"loss={loss}", f"optim={optim}", f"data={data}", "trainer.max_steps=1")
        assert config["loss"] == resolved_option("loss", loss)
        assert config["optim"] == resolved_option("optim", optim)
        assert config["data"]["reader"].keys() == resolved_option("data", data)["reader"].keys()


def test_configs_name_classes_by_their_public_names():
    """Runs store these names, so no move of a module may change them."""
    for file in CONF.rglob("*.yaml"):
        for key, target in leaves(OmegaConf.to_container(OmegaConf.load(file))):
            if key.endswith("_target_") and target and target.startswith("crowdkit."):
                package, name = target.rsplit(".", 1)
                assert (package.count("."), name in import_module(package).__all__) == (1, True), target


def test_a_key_that_an_interpolation_reads_is_accepted():
    assert checked("+rate=0.5", "optim.lr=${rate}")["optim"]["lr"] == 0.5


def test_a_callback_without_a_name_can_be_chosen_beside_others():
    callbacks = checked("callbacks=early_stopping", "+callbacks._target_=lightning.pytorch.callbacks.Timer")[
        "callbacks"
    ]
    assert (callbacks["callback"].keys(), callbacks["early_stopping"]["patience"]) == ({"_target_"}, 3)


def test_epochs_replace_the_default_length():
    assert checked("trainer.max_epochs=3")["trainer"]["max_steps"] is None
    assert checked("+trainer.max_epochs=3", "trainer.max_steps=7")["trainer"]["max_steps"] == 7


def test_options_in_a_config_dir_are_checked_like_the_others(tmp_path):
    (tmp_path / "loss").mkdir()
    (tmp_path / "loss/mine.yaml").write_text("defaults: [hungarian]\npoint_weight: 0.5\n")
    assert compose_config("train", ["loss=mine"], [tmp_path]).loss.point_weight == 0.5
    with pytest.raises(InputError, match=r"closest: loss\.point_weight"):
        compose_config("train", ["loss=mine", "point_weight=1"], [tmp_path])
