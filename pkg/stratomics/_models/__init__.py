"""The models: a folder each, whose ``model.py`` holds a `protocol.Model` as ``MODEL``."""
