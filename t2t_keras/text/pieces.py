"""Opens a SentencePiece model to edit its pieces.

The classes that come with `sentencepiece` need a newer protobuf than TensorFlow 2.19 allows. So the
few fields that we edit are declared here, and protobuf keeps all others as they are.
"""

import functools
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

NORMAL, USER_DEFINED, UNUSED = 1, 4, 5  # Types of piece.


def parse_model(proto: bytes) -> Any:
    """A message with `pieces` and `normalizer_spec.escape_whitespaces`."""
    return _model_class().FromString(proto)


@functools.cache
def _model_class() -> Any:
    file, field = (
        descriptor_pb2.FileDescriptorProto(name="pieces"),
        descriptor_pb2.FieldDescriptorProto,
    )
    piece, spec, model = (file.message_type.add(name=name) for name in ("Piece", "Spec", "Model"))
    piece.field.add(name="piece", number=1, type=field.TYPE_STRING)
    piece.field.add(name="score", number=2, type=field.TYPE_FLOAT)
    piece.field.add(name="type", number=3, type=field.TYPE_INT32)
    spec.field.add(name="escape_whitespaces", number=5, type=field.TYPE_BOOL)
    model.field.add(name="pieces", number=1, type_name=".Piece", label=field.LABEL_REPEATED)
    model.field.add(name="normalizer_spec", number=3, type_name=".Spec")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))
