"""Every descriptor by its config, in the order that the search prefers when it cannot choose."""

from collections.abc import Sequence
from typing import Any

from symnet.data.contents import Content, InputSpec
from symnet.descriptors.base import AnyDescriptor, Descriptor, DescriptorConfig
from symnet.descriptors.image import cnn, flow, pixels, pretrained, shape, texture
from symnet.descriptors.signal import channels, motion, patterns, rhythm, spectrogram, waveform
from symnet.errors import RecipeError

DESCRIPTORS: dict[type[DescriptorConfig], type[Descriptor[Any]]] = {
    shape.ShapeConfig: shape.ShapeDescriptor,
    shape.ColorConfig: shape.ColorDescriptor,
    texture.TextureConfig: texture.TextureDescriptor,
    pixels.PixelsConfig: pixels.PixelsDescriptor,
    cnn.CnnConfig: cnn.CnnDescriptor,
    flow.FlowConfig: flow.FlowDescriptor,
    pretrained.PretrainedConfig: pretrained.PretrainedDescriptor,
    motion.MotionConfig: motion.MotionDescriptor,
    spectrogram.SpectrogramConfig: spectrogram.SpectrogramDescriptor,
    channels.ChannelsConfig: channels.ChannelsDescriptor,
    rhythm.RhythmConfig: rhythm.RhythmDescriptor,
    waveform.WaveformConfig: waveform.WaveformDescriptor,
    patterns.PatternsConfig: patterns.PatternsDescriptor,
}


def get_config_types() -> dict[str, type[DescriptorConfig]]:
    """Each descriptor's config class, by the name that recipes use."""
    return {config.model_fields["name"].default: config for config in DESCRIPTORS}


def propose_configs(input_spec: InputSpec, contents: Sequence[Content]) -> list[DescriptorConfig]:
    return [
        config
        for config_type, descriptor_type in DESCRIPTORS.items()
        if input_spec.kind in config_type.input_kinds
        for config in descriptor_type.propose_configs(input_spec, contents)
    ]


def fit_descriptor(
    config: DescriptorConfig, input_spec: InputSpec, contents: Sequence[Content]
) -> AnyDescriptor:
    if (kind := input_spec.kind) not in config.input_kinds:
        names = (name for name, other in get_config_types().items() if kind in other.input_kinds)
        raise RecipeError(
            f"The descriptor {config.name} does not read {kind}. Choose one of: {', '.join(names)}."
        )
    return DESCRIPTORS[type(config)].fit(config, input_spec, contents)
