import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from t2t_keras.backends.signatures import Loaded, save
from t2t_keras.export.kernels import choose_kernels


def ops_of(path):
    saved = saved_model_pb2.SavedModel.FromString((path / "saved_model.pb").read_bytes())
    functions = saved.meta_graphs[0].graph_def.library.function
    return {node.op for function in functions for node in function.node_def}


def test_the_rewritten_products_give_the_same_numbers(trained, tmp_path):
    def products(x):
        keys, row = tf.transpose(x * x, [0, 1, 3, 2]), x[0, 0]
        return {
            "folded": x @ keys,
            "adjoint": tf.matmul(x, keys, adjoint_b=True),
            "other_order": x @ tf.transpose(x, [1, 0, 2, 3]),
            "dense": row @ row + row[0],
        }

    x = np.random.default_rng(0).normal(size=(3, 3, 3, 3)).astype(np.float32)
    save(str(tmp_path), trained.model, {"f": (products, [tf.TensorSpec([None] * 4, name="x")])})
    choose_kernels(str(tmp_path))
    assert not {"BatchMatMulV2", "AddV2"} & ops_of(tmp_path)
    found = Loaded(str(tmp_path)).run("f", {"x": x})
    for name, expected in products(tf.constant(x)).items():
        np.testing.assert_allclose(found[name], expected, atol=1e-5)


def test_a_translators_attention_is_kept_from_onednn(saved_model):
    assert {"BatchMatMulV2", "BatchMatMulV3"} & ops_of(saved_model) == {"BatchMatMulV3"}
