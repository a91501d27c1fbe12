"""A test double of TensorFlow Serving's documented Predict calls. It is not a server to use.

It runs the real export through a session, on loopback, for REST and for gRPC.
"""

import base64
import contextlib
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import tensorflow as tf
import tensorflow_text  # noqa: F401
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

ROUTE = re.compile(r"/v1/models/([^/:]+)(?:/versions/(\d+))?:predict")


class Model(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, path):
        self.version, self.session = path.name, tf.compat.v1.Session(graph=tf.Graph())
        with self.session.graph.as_default():
            self.signatures = tf.compat.v1.saved_model.load(
                self.session, ["serve"], str(path)
            ).signature_def

    def signature(self, model, version, name):
        if model != "translator" or version not in (None, self.version):
            wanted = f"Specific({model}, {version})" if version else f"Latest({model})"
            raise LookupError(f"Servable not found for request: {wanted}")
        name = name or "serving_default"
        if name not in self.signatures:
            raise ValueError(f'Serving signature name: "{name}" not found in signature def')
        return self.signatures[name]

    def run(self, signature, inputs):
        if set(inputs) != set(signature.inputs):
            raise ValueError("input size does not match signature")
        feeds = {signature.inputs[name].name: value for name, value in inputs.items()}
        return self.session.run({k: v.name for k, v in signature.outputs.items()}, feeds)

    def Predict(self, request, context):
        spec, inputs = request.model_spec, request.inputs
        try:
            signature = self.signature(spec.name, None, spec.signature_name)
            outputs = self.run(signature, {k: tf.make_ndarray(v) for k, v in inputs.items()})
        except LookupError as error:
            context.abort(grpc.StatusCode.NOT_FOUND, str(error))
        return predict_pb2.PredictResponse(
            outputs={k: tf.make_tensor_proto(v) for k, v in outputs.items()}
        )

    def rest(self, path, body):
        try:
            request = json.loads(
                body, object_hook=lambda o: base64.b64decode(o["b64"]) if "b64" in o else o
            )
            signature = self.signature(
                *ROUTE.fullmatch(path).groups(), request.get("signature_name")
            )
            inputs = request.get("inputs", request.get("instances"))
            if "instances" in request and isinstance(inputs[0], dict):
                inputs = {name: [row[name] for row in inputs] for name in inputs[0]}
            elif not isinstance(inputs, dict):
                inputs = dict.fromkeys(signature.inputs, inputs)
            outputs = {k: v.tolist() for k, v in self.run(signature, inputs).items()}
        except (LookupError, ValueError) as error:
            return 404 if isinstance(error, LookupError) else 400, {"error": str(error)}
        if "inputs" in request:
            return 200, {"outputs": outputs}
        rows = zip(*outputs.values(), strict=True)
        return 200, {"predictions": [dict(zip(outputs, row, strict=True)) for row in rows]}


@contextlib.contextmanager
def http_server(answer):
    """Serves `answer(path, body) -> (status, JSON)` on loopback, and gives its URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, reply = answer(self.path, self.rfile.read(int(self.headers["Content-Length"])))
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply, default=bytes.decode).encode())

        def log_message(self, *details):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def double(path):
    """Gives the REST URL and the gRPC address."""
    model, server = Model(path), grpc.server(ThreadPoolExecutor(2))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(model, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with contextlib.closing(model.session), http_server(model.rest) as url:
            yield url, f"127.0.0.1:{port}"
    finally:
        server.stop(grace=None)
