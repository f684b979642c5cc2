"""What KubeRay does with a RayJob: the schema that it is held to, and the script that submits it."""

import gzip

import jsonschema
import yaml

from tests.rig import needs


def job():
    return list(yaml.safe_load_all((needs.ROOT / "deploy/rayjob.yaml").read_text()))[1]


def validator():
    """Kubernetes drops a field that a schema lacks, or refuses it when it validates strictly."""

    def closed(schema):
        if "properties" in schema:
            schema.setdefault("additionalProperties", schema.get("x-kubernetes-preserve-unknown-fields", False))
        for inner in (*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")):
            if isinstance(inner, dict):
                closed(inner)
        return schema

    with gzip.open(needs.shared("kuberay/ray.io_rayjobs.yaml.gz")) as file:
        versions = yaml.load(file, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["spec"]["versions"]
    (schema,) = (each["schema"]["openAPIV3Schema"] for each in versions if each["name"] == "v1")
    return jsonschema.Draft4Validator(closed(schema))


def submitter(entrypoint, address, name):
    """The operator joins these words with spaces, and quotes none. Before them it waits for the dashboard."""
    words = [
        *("if", "!", "ray job status --address", address, name, ">/dev/null 2>&1", ";"),
        *(
            "then",
            "ray job submit --address",
            address,
            "--no-wait --submission-id",
            name,
            "--",
            entrypoint.strip(),
            ";",
        ),
        *("fi", ";", "ray job logs --address", address, "--follow", name),
    ]
    return ["/bin/bash", "-ce", "--", " ".join(words)]
