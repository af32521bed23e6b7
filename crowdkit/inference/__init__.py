"""From a weights file to answers. Validation, evaluation and users all predict through this package."""
