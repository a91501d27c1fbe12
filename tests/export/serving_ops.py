"""Ops that an export may use, all of which TensorFlow Serving 2.20 links.

Serving links TensorFlow's core ops, and tensorflow-text's `ops_lib`, which has the SentencePiece
and normalisation ops. Before adding an op, check that it is in one of the two. A slow test looks
each up in TensorFlow 2.20. XLA is off in Serving, so no Xla op belongs here.
"""

_CORE = """
Add AddV2 All Any AsString Assert AssignVariableOp BatchMatMulV2 BatchMatMulV3 Bitcast BroadcastTo
Cast ConcatV2 Const Cos Cumsum DecodeRaw DenseBincount DisableCopyOnRead Equal ExpandDims Fill
FloorDiv FloorMod GatherV2 Greater GreaterEqual Identity If IsFinite Less LessEqual Log LogSoftmax
LogicalAnd LogicalNot LogicalOr MatMul Max Maximum Mean MergeV2Checkpoints Min Minimum Mul Neg NoOp
NotEqual OneHot OnesLike Pack Pad PadV2 PartitionedCall Placeholder Pow Prod RaggedGather
RaggedRange RaggedTensorToTensor Range ReadVariableOp RealDiv ReduceJoin RegexReplace Relu Reshape
ResourceGather RestoreV2 Rsqrt SaveV2 ScatterNd Select SelectV2 Shape ShardedFilename Sin Size
Softmax Split SplitV Square Squeeze StatefulPartitionedCall StatelessIf StatelessWhile
StaticRegexFullMatch StaticRegexReplace StridedSlice StringJoin StringLength StringLower
StringSplitV2 StringStrip StringUpper Sub Substr Sum TensorListConcatV2 TensorListFromTensor
TensorListGetItem TensorListLength TensorListReserve TensorListSetItem TensorListStack
TensorScatterUpdate Tile TopKV2 Transpose UnicodeEncode UnicodeTranscode Unique Unpack
UnsortedSegmentJoin UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentSum UpperBound VarHandleOp
Where While
"""
_TEXT = "NormalizeUTF8 SentencepieceDetokenizeOp SentencepieceOp SentencepieceTokenizeOp"

SERVING_OPS = frozenset(f"{_CORE} {_TEXT}".split())
