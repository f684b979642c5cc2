"""No container engine is needed: the files are checked by their own tools."""

import json
import os
import subprocess
from importlib.metadata import version

import kubernetes_validate
import yaml

from tests.rig import kuberay, needs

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


def test_each_pod_of_the_job_is_valid_and_is_not_root():
    claim, job = yaml.safe_load_all((DEPLOY / "rayjob.yaml").read_text())
    newest, cluster = kubernetes_validate.utils.latest_version(), job["spec"]["rayClusterSpec"]
    kubernetes_validate.validate(claim, newest, strict=True)
    groups = cluster["headGroupSpec"], *cluster["workerGroupSpecs"]
    for pod in (job["spec"]["submitterPodTemplate"], *(group["template"] for group in groups)):
        kubernetes_validate.validate({"apiVersion": "v1", "kind": "Pod", **pod}, newest, strict=True)
        assert pod["spec"]["securityContext"]["runAsNonRoot"]


def test_the_job_fits_kuberays_schema_which_refuses_an_unknown_field():
    job, validator = kuberay.job(), kuberay.validator()
    validator.validate(job)
    job["spec"]["rayClusterSpec"]["headGroupSpec"]["rayStartParam"] = {}
    assert ["rayStartParam" in each.message for each in validator.iter_errors(job)] == [True]


def test_the_operator_knows_of_the_token_that_the_image_asks_for():
    cluster = kuberay.job()["spec"]["rayClusterSpec"]
    assert "RAY_AUTH_MODE=token" in (DEPLOY / "Dockerfile").read_text()
    assert (cluster["authOptions"], cluster["rayVersion"]) == ({"mode": "token"}, version("ray"))
    assert "RAY_AUTH_TOKEN" not in (DEPLOY / "rayjob.yaml").read_text()  # the operator's own would then not be used


def test_the_submitters_script_is_one_that_bash_can_read():
    def status(entrypoint):
        *_, script = kuberay.submitter(entrypoint, "http://head:8265", "tutti-1")
        return subprocess.run(["bash", "-n", "-c", script], capture_output=True).returncode

    assert (status(kuberay.job()["spec"]["entrypoint"]), status("if true; then true; fi")) == (0, 2)
