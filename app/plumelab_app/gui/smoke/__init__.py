"""The smoke workspace: label images, fit a model, apply it to a folder."""
