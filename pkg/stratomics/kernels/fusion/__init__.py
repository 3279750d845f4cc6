"""The sampler of patient-specific data fusion. docs/fusion.md states the model."""
