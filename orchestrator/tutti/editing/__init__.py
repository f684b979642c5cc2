"""`tutti lsp`: what an editor asks about a model."""
