"""From a Hydra configuration to a finished run. No other package sees a config."""
