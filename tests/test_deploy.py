"""No container engine is needed: the files are checked by their own tools."""

import json
import os
import subprocess

import kubernetes_validate
import yaml

from tests.rig import needs

DEPLOY = needs.ROOT / "deploy"


def compose(**environment):
    command = [needs.program("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    return subprocess.run(command, env={"PATH": os.environ["PATH"], **environment}, capture_output=True, text=True)


def test_the_compose_file_is_valid_needs_both_secrets_and_has_no_root_or_open_port():
    assert "choose a password" in compose(RAY_AUTH_TOKEN="t").stderr
    assert "make a token" in compose(TUTTI_BROKER_PASSWORD="p").stderr
    services = json.loads(compose(RAY_AUTH_TOKEN="t", TUTTI_BROKER_PASSWORD="p").stdout)["services"].values()
    assert {service["user"] for service in services} == {"1000", "1883"}
    assert {port["host_ip"] for service in services for port in service.get("ports", ())} == {"127.0.0.1"}


def test_each_pod_of_the_job_is_valid_has_the_token_and_is_not_root():
    claim, job = yaml.safe_load_all((DEPLOY / "rayjob.yaml").read_text())
    version, cluster = kubernetes_validate.utils.latest_version(), job["spec"]["rayClusterSpec"]
    kubernetes_validate.validate(claim, version, strict=True)
    groups = cluster["headGroupSpec"], *cluster["workerGroupSpecs"]
    for pod in (job["spec"]["submitterPodTemplate"], *(group["template"] for group in groups)):
        kubernetes_validate.validate({"apiVersion": "v1", "kind": "Pod", **pod}, version, strict=True)
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
        assert pod["spec"]["containers"][0]["env"][0]["name"] == "RAY_AUTH_TOKEN"
