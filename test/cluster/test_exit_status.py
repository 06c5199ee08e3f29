"""Exit 0 means that it was done, in the cluster that was meant."""

import json
import time
from contextlib import closing

import pytest

from cluster.checks import (
    Noon,
    assert_reboots_safely,
    counted,
    output,
    start_stuck_drain,
    wait_for_verdict,
)
from lab import faults, records, stays, wait_for
from lab.proxy import Proxy

OF_THE_FLEET = ["status", "plan", "pause x", "pause x --wait=5s", "pause uninstalling --wait=5s"]
OF_THE_FLEET += ["unpause", "resume", "config", "schedule"]
OF_A_NODE = ["status n1", "plan n1", "history n1", "hold n1", "approve n1", "request n1"]
OF_A_NODE += ["unhold n1", "request n1 --cancel", "resume n1", "restore n1"]
OF_A_NODE += ["drain n1", "uncordon n1"]


def add_daemonset(lab, name, **container):
    template = {"metadata": {"labels": {"a": name}}, "spec": {"nodeSelector": {"a": name}}}
    template["spec"]["containers"] = [{"name": "main", "image": "none", **container}]
    spec = {"selector": {"matchLabels": {"a": name}}, "template": template}
    metadata = {"name": name, "namespace": lab.namespace}
    head = {"apiVersion": "apps/v1", "kind": "DaemonSet"}
    lab.api.create({**head, "metadata": metadata, "spec": spec})


def edit_kubeconfig(lab, server=None, token=None):
    config = json.loads(lab.laptop.kubeconfig.read_text())
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    cluster["server"], user["token"] = server or cluster["server"], token or user["token"]
    lab.laptop.kubeconfig.write_text(json.dumps(config))


def log_in_with(lab, *rules):
    """The laptop's login gets these rights and no other."""
    labels = {"app.kubernetes.io/managed-by": "Helm"}  # So that the lab removes them.
    metadata = {"name": "operator", "labels": labels}
    head = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": metadata}
    account = {"kind": "ServiceAccount", "name": "default", "namespace": lab.apps.namespace}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "operator"}
    lab.api.create({**head, "kind": "ClusterRole", "rules": list(rules)})
    lab.api.create({**head, "kind": "ClusterRoleBinding", "roleRef": role, "subjects": [account]})
    token = lab.plane.kubectl("create", "token", "default", f"--namespace={lab.apps.namespace}")
    edit_kubeconfig(lab, token=token.strip())
    lab.expects_denials = True


def rights(verbs, resources):
    return {"apiGroups": ["*"], "verbs": verbs.split(), "resources": resources.split()}


def stored(lab, node):
    daemonsets = lab.api.items(f"/apis/apps/v1/namespaces/{lab.namespace}/daemonsets")
    pauses = [records.annotations(each).get(records.PAUSED) for each in daemonsets]
    return node.labels, node.annotations, node.cordoned, node.reason, pauses


def wrong_name(lab):
    return ["--ds-name=wrong"], OF_THE_FLEET + OF_A_NODE, "wrong|is installed"


def wrong_name_in_the_namespace(lab):
    return ["--ds-name=wrong", "-n", lab.namespace], OF_THE_FLEET + OF_A_NODE, "wrong|is installed"


def wrong_namespace(lab):
    return ["-n", "default"], OF_THE_FLEET + OF_A_NODE, "namespace default|is installed"


def wrong_context(lab):
    return ["--context=wrong"], OF_THE_FLEET + OF_A_NODE, "did not start"


def wrong_node(lab):
    return ["n9"], OF_A_NODE, "n9"


def another_programs_daemonset(lab):
    add_daemonset(lab, "cni")
    return ["--ds-name=cni"], OF_THE_FLEET + OF_A_NODE, "runs no agent"


def kureds_daemonset(lab):
    add_daemonset(lab, "kured", image="example.com/kured:1.23.0", command=["/usr/bin/kured"])
    verbs = ["pause x", "resume", "hold n1", "approve n1", "request n1"]
    return ["--ds-name=kured"], verbs, "runs kured"


def no_right(lab):
    log_in_with(lab)
    return [], OF_THE_FLEET + OF_A_NODE, "forbidden"


def no_right_to_write(lab):
    log_in_with(lab, rights("get list", "*"))
    verbs = ["pause x", "unpause", "hold n1", "unhold n1", "approve n1", "request n1", "restore n1"]
    return [], verbs, "forbidden"


def no_right_to_the_lock(lab):
    log_in_with(lab, rights("get list patch", "nodes"))
    return [], ["restore n1", "resume n1", "pause x --wait=5s"], "forbidden"


MISTAKES = [wrong_name, wrong_name_in_the_namespace, wrong_namespace, wrong_context, wrong_node]
MISTAKES += [another_programs_daemonset, kureds_daemonset]
MISTAKES += [no_right, no_right_to_write, no_right_to_the_lock]


@pytest.mark.slow
@pytest.mark.parametrize("mistake", MISTAKES)
def test_with_a_mistake_every_verb_fails_names_it_and_changes_nothing(lab, mistake):
    node = lab.add_node()
    lab.install()
    start_stuck_drain(lab, node)
    node.wait_for_reason("Draining")
    flags, verbs, causes = mistake(lab)
    before = stored(lab, node)

    for verb in verbs:
        done = lab.laptop.rota(*verb.split(), *flags)
        assert done.returncode == 1, (verb, done.stdout, done.stderr)
        assert any(cause in done.stderr for cause in causes.split("|")), (verb, done.stderr)
        assert stored(lab, node) == before, verb


@pytest.mark.slow
def test_where_rota_is_not_installed_only_what_cleans_up_or_reads_nodes_succeeds(lab):
    node = lab.add_node()
    needs_no_agent = ("history", "unhold", "uncordon", "request n1 --cancel", "restore")
    for verb in OF_THE_FLEET + OF_A_NODE:
        done = lab.laptop.rota(*verb.split())
        assert done.returncode == int(not verb.startswith(needs_no_agent)), (verb, done.stderr)
        assert done.returncode == 0 or "no DaemonSet matches" in done.stderr
    assert not [key for key in node.labels | node.annotations if key.startswith("rota.")]


def idle(lab, node, receiver):
    lab.install(**Noon().closed())
    node.wait_for_reason("NotRequired")


def waiting(lab, node, receiver):
    lab.install(**Noon().closed())
    node.require_reboot()
    node.wait_for_reason("OutsideWindow")


def draining(lab, node, receiver):
    lab.install()
    start_stuck_drain(lab, node)


def committed(lab, node, receiver):
    lab.install()
    node.obeys_reboot = False
    node.require_reboot()
    wait_for("the request", lambda: node.requests)


def down(lab, node, receiver):
    lab.install()
    node.go_down_for_reboot()
    node.set_ready(False)


def verifying(lab, node, receiver):
    receiver.answer_with(500)
    lab.install(verify_hook=receiver.url)
    node.require_reboot()
    node.wait_for_reason("Restoring", "500")


def cooling(lab, node, receiver):
    lab.install(lock_release_delay="1h")
    node.require_reboot()
    node.wait_for_reason("Cooling", "--lock-release-delay")


def without_agent(lab, node, receiver):
    lab.install({"nodeSelector": {"pool": "another"}})


# In the order in which they run, with the exit status and the words that are usual.
USUAL = {
    "status n1": (0, "n1"),
    "history n1": (0, ""),
    "plan n1": (0, ""),
    "config": (0, "--concurrency=1"),
    "schedule": (0, ""),
    "approve n1": (0, "n1: one reboot is approved\n"),
    "request n1": (0, "n1: one reboot is requested\n"),
    "request n1 --cancel": (0, "n1: no reboot is requested\n"),
    "resume n1": (0, "nothing to resume"),
    "hold n1": (0, "n1: held\n"),
    "pause": (0, "the fleet is paused"),
    "unhold n1": (0, "n1: not held\n"),
    "restore n1": (0, "n1: "),
    "unpause": (0, "the pause is lifted"),
}
TOO_LATE = {
    "request n1 --cancel": (1, "the reboot goes ahead on n1"),
    "hold n1": (1, "the reboot goes ahead on n1"),
    "pause": (0, "have asked for their reboot, and go on: n1"),
    "restore n1": (0, "may still do so"),
}
PHASES = {
    idle: {"restore n1": (0, "nothing to restore")},
    waiting: {"restore n1": (0, "nothing to restore")},
    draining: {},
    committed: TOO_LATE,
    down: TOO_LATE,
    verifying: {"restore n1": (0, "n1: restored")},
    cooling: {"restore n1": (0, "its slot is free")},
    without_agent: {
        **dict.fromkeys(("approve n1", "request n1", "hold n1"), (1, "but it has no agent")),
        **dict.fromkeys(("config", "schedule"), (1, "DaemonSet rota has no pod")),
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("phase", PHASES)
def test_every_verb_tells_what_it_has_done_to_a_node_that_is(lab, receiver, phase):
    node = lab.add_node()
    phase(lab, node, receiver)
    for verb, (status, words) in (USUAL | PHASES[phase]).items():
        done = lab.laptop.rota(*verb.split())
        assert done.returncode == status and words in done.stdout + done.stderr, (verb, done)


def test_the_right_to_change_nodes_is_enough_to_hold_one_whose_agent_has_reported(lab):
    node = lab.add_node()
    lab.add_node_object("bare")
    lab.install()
    node.wait_for_reason("NotRequired")
    log_in_with(lab, rights("get patch", "nodes"))

    wait_for("the hold", lambda: lab.laptop.rota("hold", node.name).returncode == 0)
    assert records.HOLD in node.labels
    assert "no agent" in output(lab.laptop.rota("hold", "bare"), 1)


def test_the_path_of_the_kubeconfigs_server_is_kept(lab):
    lab.add_node()
    lab.install()
    prefix = "/k8s/clusters/c-1"
    with closing(Proxy(lab.api, lab.plane.authority, "127.0.0.1")) as rancher:
        rancher.inject(faults.rewrite_path(prefix, ""))
        edit_kubeconfig(lab, server=f"https://127.0.0.1:{rancher.server.port}{prefix}")
        output(lab.laptop.rota("pause"))
    assert records.PAUSED in lab.annotations()
    assert all(call.path.startswith(f"{prefix}/api") for call in rancher.calls)


def test_a_daemonset_that_only_has_the_lock_may_be_named(lab):
    node = lab.add_node()
    add_daemonset(lab, "first")
    lab.install({"extraArgs": {"ds-name": "first"}})
    output(lab.laptop.rota("pause", "--ds-name=first"))
    node.require_reboot()
    node.wait_for_reason("Paused")


def test_resume_says_that_the_halt_stands(lab):
    *broken, other = lab.add_nodes(3)
    lab.install(max_failed_nodes=0)
    other.wait_for_reason("NotRequired")
    nodes = {f"uid-{node.name}": f"gone-{node.name}" for node in broken}
    halt = {"v": 1, "nodes": nodes, "haltedAt": records.timestamp()}
    lab.annotate({records.FAILED_NODES: json.dumps(halt)})

    assert "still halted" in output(lab.laptop.rota("resume", other.name))
    said = output(lab.laptop.rota("resume", "gone-n1"))
    assert "still halted, and these nodes count as failed: gone-n2" in said
    assert "halted" not in output(lab.laptop.rota("resume", "gone-n2")) and not counted(lab)


@pytest.mark.slow
@pytest.mark.parametrize("first", ["sentinel", "request"])
def test_a_request_after_the_boot_gets_a_reboot_of_its_own(lab, receiver, first):
    node = lab.add_node()
    receiver.answer_with(500)
    lab.install(verify_hook=receiver.url)
    if first == "request":
        output(lab.laptop.rota("request", node.name))
    else:
        node.require_reboot()
    node.wait_for_reason("Restoring", "500")

    command = lab.laptop.spawn("request", node.name, "--wait=1m")
    wait_for("the request", lambda: "requestMade" in node.cycle_record)
    receiver.answer_with(200)
    assert "every node has passed" in output(command.finish())
    assert node.reboots == 2 and records.REQUESTED not in node.annotations


@pytest.mark.slow
@pytest.mark.parametrize("by", ["plugin", "hand"])
def test_an_approval_after_the_boot_is_kept_for_the_next_reboot(lab, receiver, by):
    node = lab.add_node(labels={records.APPROVED: "true"}, needs_reboot=True)
    receiver.answer_with(500)
    lab.install(verify_hook=receiver.url, require_approval=True)
    node.wait_for_reason("Restoring", "500")
    if by == "plugin":
        output(lab.laptop.rota("approve", node.name))
    else:
        node.label({records.APPROVED: "yes"})
    receiver.answer_with(200)
    node.wait_until_done()

    node.require_reboot()
    node.wait_until_done(reboots=2)
    assert records.APPROVED not in node.labels | node.annotations


@pytest.mark.slow
def test_a_request_for_a_node_that_is_down_is_met_by_the_boot_that_follows(lab):
    node = lab.add_node()
    lab.install()
    node.go_down_for_reboot()
    output(lab.laptop.rota("request", node.name))
    stays("down for longer than clocks differ", lambda: not node.is_up, seconds=6)
    node.host.extra_uptime = -int(time.monotonic()) + 1
    node.boot()

    assert_reboots_safely(node)
    wait_for_verdict(node, "passed")
    assert records.REQUESTED not in node.annotations
