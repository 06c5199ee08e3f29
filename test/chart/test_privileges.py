"""The pod gets what its settings need, and no more."""

import pytest

from chart.rendering import Refused

LOCKED_DOWN = {
    "privileged": False,
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "runAsUser": 0,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
    "seLinuxOptions": {"type": "spc_t"},
}
DEFAULT = {**LOCKED_DOWN, "appArmorProfile": {"type": "Unconfined"}}
FOR_SIGNAL = dict(DEFAULT)  # Only hostPID is added.
FOR_HOST_ROOT = {
    **DEFAULT,
    "capabilities": {"drop": ["ALL"], "add": ["SYS_ADMIN", "SYS_CHROOT", "SYS_PTRACE"]},
}
FOR_COMMANDS = {"privileged": True, "readOnlyRootFilesystem": True, "runAsUser": 0}
APPARMOR = "container.apparmor.security.beta.kubernetes.io/"
SECRET = {"secretKeyRef": {"name": "s", "key": "k"}}


def configured(**configuration):
    return {"configuration": configuration}


def variable(name, **source):
    return {"extraEnvVars": [{"name": name, **source}]}


@pytest.mark.parametrize(
    ("values", "context"),
    [
        ({}, DEFAULT),
        (configured(rebootMethod="systemd", rebootCommand="reboot"), DEFAULT),
        (configured(sentinelPreset="suse", preDrainHook="https://h/x"), DEFAULT),
        (variable("KURED_POST_REBOOT_HOOK", valueFrom=SECRET), DEFAULT),
        (
            configured(rebootMethod="command") | variable("KURED_REBOOT_METHOD", value="systemd"),
            DEFAULT,
        ),
        (configured(updatePreset="dnf"), DEFAULT),
        (configured(updateCheckCommand="check", updateCommand="flash"), DEFAULT),
        (configured(rebootMethod="signal", rebootCommand="reboot"), FOR_SIGNAL),
        ({"extraArgs": {"reboot-method": "signal"}}, FOR_SIGNAL),
        ({"extraArgs": {"reboot-method": "$(M)"}} | variable("M", value="signal"), FOR_SIGNAL),
        (configured(rebootMethod="command"), FOR_COMMANDS),
        (configured(rebootCommand="reboot"), FOR_COMMANDS),
        (configured(rebootMethod="signal", rebootSentinelCommand="true"), FOR_COMMANDS),
        (configured(sentinelPreset="kernel"), DEFAULT),
        (configured(sentinelPreset="rhel"), FOR_COMMANDS),
        (configured(sentinelPreset="kernel,rhel"), FOR_COMMANDS),
        (configured(preDrainHook="/bin/true"), FOR_COMMANDS),
        (configured(preRebootHook="http-check"), FOR_COMMANDS),
        (configured(verifyHook="nvidia-smi"), FOR_COMMANDS),
        (configured(rollbackHook="unset-noout"), FOR_COMMANDS),
        (configured(verifyHook="https://h/x", rollbackHook="https://h/y"), DEFAULT),
        (
            configured(rebootSentinel="/proc/1/root/run/x", useRebootSentinelHostPath=False),
            FOR_HOST_ROOT,
        ),
        ({"extraArgs": {"post-reboot-hook": "true"}}, FOR_COMMANDS),
        (variable("KURED_REBOOT_SENTINEL_COMMAND", valueFrom=SECRET), FOR_COMMANDS),
        (variable("KURED_REBOOT_METHOD", valueFrom=SECRET), FOR_COMMANDS),
        ({"hostCommands": True}, FOR_COMMANDS),
    ],
)
def test_privileges_follow_the_settings(render, values, context):
    release = render(values)
    assert release.container["securityContext"] == context
    assert release.pod.get("hostPID", False) == (context is not DEFAULT)
    writable = [
        each["name"] for each in release.container["volumeMounts"] if not each.get("readOnly")
    ]
    assert writable == ["rota-settings"]


@pytest.mark.parametrize(
    "given",
    [
        {"privileged": False},
        {"allowPrivilegeEscalation": False},
        {"appArmorProfile": {"type": "Localhost", "localhostProfile": "mine"}},
        {"seccompProfile": {"type": "RuntimeDefault"}},
        {"seLinuxOptions": {"type": "mine_t"}},
    ],
)
def test_a_users_own_confinement_is_never_lifted(render, given):
    values = {"containerSecurityContext": given}
    assert render(values).container["securityContext"] == DEFAULT | given
    with_a_hook = render(values | configured(preDrainHook="/bin/true"))
    assert with_a_hook.container["securityContext"] == FOR_HOST_ROOT | given


@pytest.mark.parametrize(
    ("profile", "name"),
    [
        (None, "unconfined"),
        ({"type": "RuntimeDefault"}, "runtime/default"),
        ({"type": "Localhost", "localhostProfile": "mine"}, "localhost/mine"),
    ],
)
def test_apparmor_is_set_by_annotation_before_1_30(render, profile, name):
    values = {"containerSecurityContext": {"appArmorProfile": profile}}
    release = render(values, kubernetes="1.29.4")
    template = release.one("DaemonSet")["spec"]["template"]
    assert template["metadata"]["annotations"] == {APPARMOR + "rota": name}
    assert release.container["securityContext"] == LOCKED_DOWN
    assert not release.all("ValidatingAdmissionPolicy")


def test_kureds_recipe_for_the_signal_method(render):
    release = render(
        {
            "configuration": {"rebootMethod": "signal"},
            "podAnnotations": {APPARMOR + "kured": "unconfined"},
            "containerSecurityContext": {"capabilities": {"add": ["CAP_KILL"], "drop": ["*"]}},
        }
    )
    assert release.container["name"] == "kured"
    capabilities = {"add": ["CAP_KILL"], "drop": ["*", "ALL"]}
    assert release.container["securityContext"] == {**LOCKED_DOWN, "capabilities": capabilities}


def test_a_given_context_wins_without_contradictions(render):
    given = {"privileged": True, "readOnlyRootFilesystem": False}
    context = render({"containerSecurityContext": given}).container["securityContext"]
    assert context == {**given, "runAsUser": 0}


def test_non_root(render):
    context = render({"nonRoot": {"enabled": True, "uid": 1000999}}).container["securityContext"]
    user = {"runAsNonRoot": True, "runAsUser": 1000999, "runAsGroup": 1000999}
    assert context == DEFAULT | user
    with pytest.raises(Refused, match="must run as root for the pre-drain hook"):
        render({"nonRoot": {"enabled": True}} | configured(preDrainHook="/bin/true"))


def test_a_users_own_bus_mount_is_not_doubled(render):
    mount = {"name": "bus", "mountPath": "/run/dbus"}
    release = render({"volumeMounts": [mount], "volumes": [{"name": "bus", "emptyDir": {}}]})
    assert [each for each in release.container["volumeMounts"] if "dbus" in str(each)] == [mount]


@pytest.mark.parametrize(
    ("values", "granted"),
    [
        ({}, False),
        ({"extraArgs": {"surge-single-replicas": "false"}}, False),
        ({"configuration": {"surgeSingleReplicas": True}}, True),
        ({"extraArgs": {"surge-single-replicas": ""}}, True),
        (
            {
                "pools": [
                    {
                        "name": "web",
                        "nodeSelector": {"a": "b"},
                        "configuration": {"surgeSingleReplicas": True},
                    }
                ]
            },
            True,
        ),
    ],
)
def test_deployments_may_be_patched_only_for_a_surge_and_under_a_policy(render, values, granted):
    release = render(values)
    rules = release.one("ClusterRole")["rules"]
    assert any("deployments" in r["resources"] and "patch" in r["verbs"] for r in rules) == granted
    policies = [item["metadata"]["name"] for item in release.all("ValidatingAdmissionPolicy")]
    assert ("rota-deployment" in policies) == granted
