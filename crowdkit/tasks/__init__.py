"""One LightningModule per family of papers."""
