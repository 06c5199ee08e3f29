"""Without the chart's ROTA_POD_UID, the agent still knows its own pod."""

STORAGE = {"example.com/role": "storage"}


def test_the_token_names_the_pod_under_other_manifests(lab):
    node = lab.add_node(labels=STORAGE)
    items = lab.render({"pools": [{"name": "storage", "nodeSelector": STORAGE}]})
    for item in items:
        if item["kind"] == "DaemonSet":
            pod = item["spec"]["template"]["spec"]
            pod.pop("affinity", None)
            variables = pod["containers"][0]["env"]
            uid = {"fieldRef": {"fieldPath": "metadata.uid"}}
            variables.remove({"name": "ROTA_POD_UID", "valueFrom": uid})
    lab.apply(items)
    # Only an agent that has found its own pod can tell that it is the second on the node.
    node.wait_for_log("stands aside")
