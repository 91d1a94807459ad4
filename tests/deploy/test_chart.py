import kubernetes_validate
import pytest
import yaml

CHART = "deploy/helm/periscore"
EVERYTHING = (
    "training.enabled=true,tlsSecret=certs,env.PERISCORE_QUIET_DAYS=3,training.arguments={--seed,1},"
    "retraining.schedule=0 3 * * 1"
)


def rendered(tool, values):
    text = tool("helm", "template", "fraud", CHART, "--kube-version", "1.33.0", "--set", values)
    return {resource["kind"]: resource for resource in yaml.safe_load_all(text) if resource}


@pytest.mark.parametrize("values", ["autoscaling.enabled=false", EVERYTHING])
def test_the_chart_lints_and_fits_the_kubernetes_schemas(tool, values):
    assert "0 chart(s) failed" in tool("helm", "lint", "--strict", CHART, "--set", values)
    resources = rendered(tool, values)
    for resource in resources.values():
        kubernetes_validate.validate(resource, "1.33", strict=True)
    assert ("replicas" in resources["StatefulSet"]["spec"]) != (
        "HorizontalPodAutoscaler" in resources
    )


def test_spools_are_kept_and_training_asks_for_a_gpu(tool):
    resources = rendered(tool, EVERYTHING)
    assert set(
        resources["StatefulSet"]["spec"]["persistentVolumeClaimRetentionPolicy"].values()
    ) == {"Retain"}
    (train,) = resources["Job"]["spec"]["template"]["spec"]["initContainers"]
    assert (train["resources"]["limits"], train["args"]) == ({"nvidia.com/gpu": 1}, ["--seed", "1"])
    assert train["command"][-2:] == ["--device", "cuda"]
    assert (
        resources["PodDisruptionBudget"]["spec"]["selector"]
        == resources["StatefulSet"]["spec"]["selector"]
    )


def test_retraining_is_scheduled_and_without_a_gpu_takes_the_cpu(tool):
    job = rendered(tool, EVERYTHING + ",training.resources.limits=null")["CronJob"]["spec"]
    (retrain,) = job["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    assert job["schedule"] == "0 3 * * 1"
    assert retrain["command"] == ["periscore", "train", "--from-service", "--device", "cpu"]
