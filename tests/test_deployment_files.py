"""The files under export/, checked by the tools that read them."""

import json
import os
import shutil

import pytest
import yaml
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    message_factory,
    text_format,
    wrappers_pb2,
)
from tensorflow_serving.config import model_server_config_pb2

from tests.support import ROOT, succeeds

SERVING = ROOT / "export/serving"
# tensorflow-serving-api lacks these messages. The fields are those of Serving's
# session_bundle_config.proto and monitoring_config.proto.
UNPACKAGED = {
    "BatchingParameters": {
        **dict.fromkeys(
            ("max_batch_size", "batch_timeout_micros", "max_enqueued_batches", "num_batch_threads"),
            ".google.protobuf.Int64Value",
        ),
        "pad_variable_length_inputs": "TYPE_BOOL",
    },
    "PrometheusConfig": {"enable": "TYPE_BOOL", "path": "TYPE_STRING"},
    "MonitoringConfig": {"prometheus_config": ".PrometheusConfig"},
}


def parsed(file, name):
    proto = descriptor_pb2.FileDescriptorProto(
        name="serving.proto", dependency=[wrappers_pb2.DESCRIPTOR.name]
    )
    for message, fields in UNPACKAGED.items():
        described = proto.message_type.add(name=message)
        for number, (field, kind) in enumerate(fields.items(), start=1):
            described.field.add(
                name=field, number=number, **{"type_name" if "." in kind else "type": kind}
            )
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(wrappers_pb2.DESCRIPTOR.serialized_pb)
    kind = message_factory.GetMessageClass(pool.Add(proto).message_types_by_name[name])
    return text_format.Parse((SERVING / file).read_text(), kind())


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH")


def test_the_model_config_and_its_roll_back_line_parse():
    text = (SERVING / "models.config").read_text()
    [line] = [line[1:] for line in text.splitlines() if "model_version_policy" in line]
    text = text.replace("  config {", "  config {" + line)
    [model] = text_format.Parse(
        text, model_server_config_pb2.ModelServerConfig()
    ).model_config_list.config
    assert (model.name, model.base_path) == ("translator", "/models/translator")
    assert model.model_version_policy.specific.versions == [1]


def test_the_batching_and_monitoring_configs_parse():
    assert parsed("batching.config", "BatchingParameters").pad_variable_length_inputs
    assert parsed("monitoring.config", "MonitoringConfig").prometheus_config.enable


def test_compose_and_kubernetes_run_the_same_server_on_files_that_exist():
    service = yaml.safe_load((SERVING / "compose.yaml").read_text())["services"]["translator"]
    deployment, _, scaler = yaml.safe_load_all((SERVING / "kubernetes.yaml").read_text())
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    assert (container["image"], container["args"]) == (service["image"], service["command"])
    named = {flag.partition("=/config/")[2] for flag in service["command"]} - {""}
    assert named == {path.name for path in SERVING.glob("*.config")}
    assert scaler["spec"]["scaleTargetRef"]["name"] == deployment["metadata"]["name"]


@pytest.mark.slow
def test_docker_compose_accepts_the_compose_file(tmp_path):
    check = [tool("docker-compose"), "--file", SERVING / "compose.yaml", "config", "--format=json"]
    config = json.loads(succeeds(check, env={**os.environ, "T2T_EXPORT": str(tmp_path)}))
    mounts = {
        each["target"]: each["source"] for each in config["services"]["translator"]["volumes"]
    }
    assert mounts == {"/models/translator": str(tmp_path), "/config": str(SERVING)}


@pytest.mark.slow
def test_actionlint_accepts_the_workflow():
    assert succeeds([tool("actionlint"), ROOT / ".github/workflows/serving.yml"]) == ""
