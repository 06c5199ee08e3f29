"""Agents publish their settings on their pods, and the verbs go by those or say why they cannot."""

import json

import pytest

from cluster.checks import Noon, output
from lab import faults, records, released, stays, wait_for
from lab.kubelet import pod_path


def published(lab, node):
    return records.annotations(lab.api.get(pod_path(node.agent.files.pod))).get(records.SETTINGS)


def install_idle(lab, values=None, **configuration):
    lab.install(values or {}, **configuration)
    for node in lab.nodes.values():
        node.wait_for_reason("NotRequired")
        wait_for("its settings", lambda node=node: published(lab, node))


def from_source(lab, kind, variable, value):
    """A variable of the pods, from a ConfigMap or a Secret."""
    name = variable.lower().replace("_", "-")
    head = {
        "apiVersion": "v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": lab.namespace},
    }
    lab.api.create(head | {"stringData" if kind == "Secret" else "data": {"key": value}})
    source = "secretKeyRef" if kind == "Secret" else "configMapKeyRef"
    return {"name": variable, "valueFrom": {source: {"name": name, "key": "key"}}}


def obstacles(rota, *args, status):
    planned = json.loads(output(rota("plan", "--all", "-o", "json", *args), status))
    return {node["name"]: json.dumps(node["obstacles"]) for node in planned["nodes"]}


def test_values_from_a_secret_count_and_no_secret_is_published(lab):
    node = lab.add_node()
    variables = [
        from_source(lab, "Secret", "KURED_REQUIRE_APPROVAL", "true"),
        from_source(lab, "Secret", "KURED_NOTIFY_URL", "generic+http://127.0.0.1:1/s3cret"),
        from_source(lab, "Secret", "KURED_VERIFY_HOOK", "http://me:s3cret@127.0.0.1:1"),
    ]
    text = 'Grüße "%s" \\ $$(x) \x1b[2J'
    install_idle(lab, {"extraEnvVars": variables}, message_template_drain=text)

    assert "s3cret" not in published(lab, node)
    assert "approve n1" in obstacles(lab.laptop.rota, status=1)[node.name]
    settings = output(lab.laptop.rota("config"))
    assert "--notify-url=(hidden)" in settings and "# KURED_VERIFY_HOOK" in settings
    (template,) = (line for line in settings.splitlines() if "template-drain" in line)
    assert 'Grüße "%s" \\ ' in template and "\\u001b[2J" in template
    assert template in output(node.rota("config"))


def test_a_restart_takes_no_request_unless_the_settings_have_changed(lab):
    node = lab.add_node()
    install_idle(lab, {"extraEnvVars": [from_source(lab, "ConfigMap", "KURED_CONCURRENCY", "2")]})
    assert len(published(lab, node)) < 2048
    writes = wait_for(
        "the first writes", lambda: len(lab.audit.writes()) == 2 and lab.audit.writes()
    )
    assert {write.resource for write in writes} == {"nodes/status", "pods/status"}

    node.restart_agent()
    stays("no write", lambda: lab.audit.writes() == writes)
    assert len([r for r in lab.audit.requests() if r.resource.startswith("pods")]) == 1

    config_map = f"/api/v1/namespaces/{lab.namespace}/configmaps/kured-concurrency"
    lab.api.patch(config_map, {"data": {"key": "3"}})
    assert "--concurrency=2 " in output(lab.laptop.rota("config"))
    node.restart_agent()
    wait_for("the new value", lambda: "--concurrency=3 " in output(lab.laptop.rota("config")))


@pytest.mark.slow
def test_each_pool_has_its_own_and_a_rolling_update_shows_the_newest(lab):
    old, new = lab.add_nodes(2)
    lab.add_node(labels={"role": "gpu"})
    pool = {"name": "gpu", "nodeSelector": {"role": "gpu"}, "configuration": {"concurrency": 7}}
    install_idle(lab, {"pools": [pool], "updateStrategy": "OnDelete"})
    assert "--concurrency=7\n" in output(lab.laptop.rota("config", "--ds-name=rota-gpu"))
    assert lab.laptop.rota("config").stderr == ""

    spec = lab.api.get(lab.daemonset_path)["spec"]
    spec["template"]["spec"]["containers"][0]["args"].append("--require-approval")
    lab.api.patch(lab.daemonset_path, {"spec": spec})
    created = old.agent.files.pod["metadata"]["creationTimestamp"]
    wait_for("the next second", lambda: records.seconds_until(created) < -1)
    lab.delete_pod(new.agent.files.pod)

    wait_for("the change", lambda: "approval=true" in output(lab.laptop.rota("config")))
    assert f"they differ or are unknown on {old.name}\n" in lab.laptop.rota("config").stderr
    found = obstacles(lab.laptop.rota, status=1)
    assert found[old.name] == "[]" and "approve" in found[new.name]


def test_until_an_agent_can_publish_the_verbs_say_so_and_it_reboots_all_the_same(lab):
    node = lab.add_node(proxy=True)
    refused = [True]
    node.proxy.inject(
        faults.fail(500, "InternalError"), lambda call: bool(refused) and "/pods/rota-" in call.path
    )
    lab.install()
    node.wait_for_log("cannot publish the settings")

    for verb in ("config", "schedule"):
        done = lab.laptop.rota(verb)
        assert done.returncode == 1 and "it has published none" in done.stderr
    assert "settings are unknown" in obstacles(lab.laptop.rota, status=1)[node.name]
    node.require_reboot()
    node.wait_until_done()

    refused.clear()
    wait_for("another try", lambda: published(lab, node))
    output(lab.laptop.rota("config"))


def test_settings_that_are_too_large_are_not_cut_short(lab):
    node = lab.add_node()
    selectors = [",".join(f"label-{i}-{j}" for j in range(600)) for i in range(5)]
    install_idle(lab, blocking_pod_selector=selectors)
    assert "more than 32 KiB" in obstacles(lab.laptop.rota, status=1)[node.name]
    assert "label-4-1," in output(node.rota("config"))


@pytest.mark.slow
def test_after_a_rollback_to_an_agent_that_publishes_nothing_they_are_unknown(lab):
    if reason := released.why_unavailable():
        pytest.skip(reason)
    release = released.build()
    node = lab.add_node()
    lab.expects_denials = True  # The new agent outlives its role by a moment.
    lab.add_image(release.chart, release.agent, "example.com/released")
    old = lab.values_file({"image": {"repository": "example.com/released"}})
    lab.helm("install", "rota", release.chart, "-f", old)
    lab.helm("upgrade", "rota", lab.chart, "-f", lab.values_file(concurrency=3))
    wait_for("the new agent", lambda: "--concurrency=3\n" in lab.laptop.rota("config").stdout)

    lab.helm("rollback", "rota")

    wait_for("the old agent", lambda: "older than 0.3.0" in lab.laptop.rota("config").stderr)
    assert "settings are unknown" in obstacles(lab.laptop.rota, status=1)[node.name]
    done = lab.laptop.rota("pause")
    assert done.returncode == 0 and "has published where its lock is" in done.stderr
    assert records.PAUSED in lab.annotations()


def test_without_the_charts_annotation_the_agents_say_where_the_lock_is(lab):
    node = lab.add_node(labels={"role": "gpu"}, agent=False)
    items = lab.render({"pools": [{"name": "gpu", "nodeSelector": {"role": "gpu"}}]})
    for item in items:
        if item["kind"] == "DaemonSet":
            del item["metadata"]["annotations"]["rota.reboot/lock"]
    lab.apply(items)
    done = lab.laptop.rota("pause", "--ds-name=rota-gpu")
    assert done.returncode == 1 and "have not published where their lock is" in done.stderr

    node.start_agent()
    wait_for("its settings", lambda: published(lab, node))
    output(lab.laptop.rota("pause", "--ds-name=rota-gpu"))
    assert records.PAUSED in lab.annotations()


def test_in_a_pod_the_plan_asks_prometheus_with_that_pods_login_alone(lab, receiver):
    node, other = lab.add_node(), lab.add_node(labels={"role": "gpu"})
    configuration = {"prometheusHeader": ["X-Tenant: gpu"]}
    pool = {"name": "gpu", "nodeSelector": {"role": "gpu"}, "configuration": configuration}
    settings = {"prometheus_url": receiver.url, "prometheus_header": ["X-Tenant: main"]}
    install_idle(lab, {"pools": [pool]}, **Noon().closed(), **settings)
    receiver.answer_with(418)

    found = obstacles(node.rota, status=1)
    assert "418" in found[node.name] and found[other.name] == "[]"
    assert {delivery.headers["x-tenant"] for delivery in receiver.deliveries} == {"main"}
