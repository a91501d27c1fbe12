"""Opens a SentencePiece model to read or edit its pieces.

The classes that come with `sentencepiece` need a newer protobuf than TensorFlow 2.19 allows. So the
few fields that we use are declared here, and protobuf keeps all others as they are.
"""

import functools
from typing import Any

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)  # Types of piece.
BPE = 2  # A type of model.


def parse_model(proto: bytes) -> Any:
    """Parses a SentencePiece model's `pieces` and parts of its trainer and normalizer specs."""
    return _model_class().FromString(proto)


@functools.cache
def _model_class() -> Any:
    # Imported late, since translating edits no model.
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file, field = (
        descriptor_pb2.FileDescriptorProto(name="pieces"),
        descriptor_pb2.FieldDescriptorProto,
    )
    names = "Piece", "Trainer", "Spec", "Model"
    piece, trainer, spec, model = (file.message_type.add(name=name) for name in names)
    piece.field.add(name="piece", number=1, type=field.TYPE_STRING)
    piece.field.add(name="score", number=2, type=field.TYPE_FLOAT)
    piece.field.add(name="type", number=3, type=field.TYPE_INT32, default_value="1")
    trainer.field.add(name="model_type", number=3, type=field.TYPE_INT32)
    trainer.field.add(name="treat_whitespace_as_suffix", number=24, type=field.TYPE_BOOL)
    trainer.field.add(name="byte_fallback", number=35, type=field.TYPE_BOOL)
    spec.field.add(name="precompiled_charsmap", number=2, type=field.TYPE_BYTES)
    switches = "add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces"
    for number, name in enumerate(switches, start=3):
        spec.field.add(name=name, number=number, type=field.TYPE_BOOL, default_value="true")
    model.field.add(name="pieces", number=1, type_name=".Piece", label=field.LABEL_REPEATED)
    model.field.add(name="trainer_spec", number=2, type_name=".Trainer")
    model.field.add(name="normalizer_spec", number=3, type_name=".Spec")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))
