"""Checks of a whole configuration, made before anything is loaded or written."""

from omegaconf import DictConfig

from crowdkit.engine.config import options_of_kind
from crowdkit.errors import InputError, check_choice

TRAINER_MINIMA = {"max_steps": 1, "validations": 1, "log_every_n_steps": 1, "checkpoint_minutes": 0}


def check_training(cfg: DictConfig) -> None:
    for group, kind in cfg.model.fits.items():
        check_kind(cfg, group, kind, f"model={cfg.model.name} needs")
    check_choice("select_on", cfg.select_on, ("val", "test", "last"))
    if cfg.select_on == "test" and not cfg.test:
        raise InputError("select_on=test scores the test split, which test=false forbids. Use select_on=val.")
    if cfg.seed is None or cfg.seed < 0:
        raise InputError(f"seed must be at least 0, not {cfg.seed}.")
    if cfg.loss.get("triplet_weight") and (cfg.data.images_per_identity or 1) < 2:
        raise InputError("A triplet loss needs several images of a person. Try data.images_per_identity=4.")
    if cfg.model.network.get("count_head", False) != cfg.loss.get("count_head", False):
        raise InputError(
            "A count head comes with its loss: use loss=hungarian_counted, or else loss=hungarian."
        )
    _check_trainer(cfg.trainer)


def check_kind(cfg: DictConfig, group: str, kind: str, who_needs: str) -> None:
    if cfg[group].kind != kind:
        fitting = ", ".join(f"{group}={name}" for name in options_of_kind(group, kind))
        raise InputError(
            f"{who_needs} {group} of the kind '{kind}', not '{cfg[group].kind}'. Choose from: {fitting}."
        )


def _check_trainer(trainer: DictConfig) -> None:
    for key in trainer:  # Lightning's other arguments would be ignored
        check_choice("A setting of trainer", key, [*TRAINER_MINIMA, "precision"])
    check_choice("trainer.precision", trainer.precision, ("auto", "float32", "bfloat16"))
    for key, least in TRAINER_MINIMA.items():
        if trainer[key] is None or trainer[key] < least:
            raise InputError(f"trainer.{key} must be at least {least}, not {trainer[key]}.")
