"""One reader per dataset: `read(root, ...)` takes the folder as downloaded and returns `Splits`."""
