"""Translates its arguments through Serving's gRPC port. It needs tensorflow-serving-api.

python grpc_client.py localhost:8500 translator "A dog runs."
"""

import sys

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def translate(address: str, model: str, texts: list[str], timeout: float = 60) -> list[str]:
    request = predict_pb2.PredictRequest(model_spec={"name": model})
    request.inputs["text"].CopyFrom(tf.make_tensor_proto(texts, tf.string))
    with grpc.insecure_channel(address) as channel:
        service = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        outputs = service.Predict(request, timeout=timeout).outputs
    for error in outputs["error"].string_val:
        if error:
            raise ValueError(error.decode())
    return [translation.decode() for translation in outputs["translation"].string_val]


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    try:
        print(*translate(sys.argv[1], sys.argv[2], sys.argv[3:]), sep="\n")
    except grpc.RpcError as error:
        sys.exit(f"error: {error.details()}")
    except ValueError as error:
        sys.exit(f"error: {error}")
