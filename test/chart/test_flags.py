"""Values reach the agent's flags unchanged, or the render fails with the reason."""

import json
import re
import subprocess

import pytest
import yaml

from chart.rendering import Refused

# For each key of `configuration`, a value that is not its default.
SAMPLES = {
    "alertFilterMatchOnly": True,
    "alertFilterRegexp": r"^(Rota|Watchdog\d+)$",
    "alertFiringOnly": True,
    "alertLivenessQuery": 'count(up{job="node"} offset 15m)',
    "alertmanagerCaFile": "/etc/ssl/certs/ca-certificates.crt",
    "alertmanagerHeader": ["X-Scope-OrgID: a"],
    "alertmanagerTokenFile": "/etc/hostname",
    "alertmanagerUrl": "http://alertmanager.example:9093",
    "annotateNodes": True,
    "clusterName": "prod eu",
    "maxUptime": "30d",
    "notifyLevel": "summary",
    "silence": ['node="%s", job=~"a|b"', "alertname=TargetDown"],
    "silenceDuration": "1h",
    "blockingPodSelector": ["app in (db, queue)", "job,tier=batch"],
    "blockingQuery": ['ceph_health_status{cluster="a"} > 0', "up == 0"],
    "canarySoak": "30m",
    "concurrency": "25%",
    "daemonsetReadyTimeout": "2m",
    "healthCheck": ["kafkas.kafka.strimzi.io:status.conditions.Ready=True"],
    "drainDelay": "10s",
    "drainGracePeriod": 45,
    "drainPodSelector": "app!=storage",
    "drainTimeout": "0h10m0s",
    "drainWaitSelector": ["job-name", "tier in (batch, ci)"],
    "drainWaitTimeout": "2h",
    "dryRun": True,
    "endTime": "5pm",
    "excludeFromLoadBalancers": True,
    "forceReboot": True,
    "freeze": ["2031-12-24"],
    "hookTimeout": "20s",
    "lockAnnotation": "example.com/lock",
    "lockReleaseDelay": "5m",
    "lockTtl": "4800h",
    "logFormat": "json",
    "maxConsecutiveReboots": 5,
    "maxFailedNodes": 2,
    "maxUnavailable": "10%",
    "messageTemplateDrain": "drain: %s #1",
    "messageTemplateReboot": 'it\'s "%s" {now}',
    "messageTemplateUncordon": "✅ %s\nis back",
    "metricsHost": "::",
    "metricsPort": 9100,
    "period": "30s",
    "postRebootHook": "https://hooks.example/after?a=1&b=2",
    "postRebootNodeLabels": ["state=done"],
    "preDrainHook": "/usr/local/bin/may-i 'go now'",
    "preRebootHook": "http://hooks.example/before",
    "priority": -5,
    "preRebootNodeLabels": ["state=going", "example.com/lb="],
    "preferNoScheduleTaint": "example.com/reboot",
    "prometheusCaFile": "/etc/ssl/certs/ca-certificates.crt",
    "prometheusHeader": ["X-Scope-OrgID: a"],
    "prometheusTokenFile": "/etc/hostname",
    "prometheusUrl": "http://prometheus.example:9090",
    "notifyUrl": ["ntfy://ntfy.example/a", "ntfy://ntfy.example/b"],
    "rebootCommand": "/sbin/shutdown -r now",
    "rebootDays": ["sat", "sun"],
    "rebootDelay": "3s",
    "rebootMethod": "signal",
    "rebootSentinelCommand": 'sh -c "! needs-restarting --reboothint"',
    "rebootSignal": 40,
    "rebootTimeout": "1h",
    "replicaReadyTimeout": "90s",
    "requireApproval": True,
    "trialBoot": True,
    "rollbackHook": "/usr/local/bin/unset-noout",
    "sentinelPreset": "suse",
    "sentinelTimeout": "5s",
    "skipDrain": True,
    "skipWaitForDeleteTimeout": 60,
    "slackChannel": "#ops",
    "slackHookUrl": "https://hooks.slack.com/services/T00000000/B00000000/" + "x" * 24,
    "slackUsername": "night shift",
    "stallAfter": "20m",
    "startTime": "9:30",
    "surgeSingleReplicas": True,
    "timeZone": "Europe/Berlin",
    "topologyKey": "topology.kubernetes.io/zone",
    "updateCheckCommand": "check-firmware --all",
    "updateCommand": "sh -c 'xargs flash'",
    "updatePeriod": "12h",
    "updatePreset": "apt",
    "verifyHook": "nvidia-smi -L",
    "verifyTimeout": "3m",
    "volumeDetachTimeout": "2m",
    "window": ["sat 22:00-04:00"],
}
# The agent takes these in place of other samples.
ALTERNATIVES = {
    "window",
    "sentinelPreset",
    "slackHookUrl",
    "skipDrain",
    "prometheusTokenFile",
    "updatePreset",
}


def flag_of(key):
    return re.sub("[A-Z]", lambda capital: "-" + capital[0].lower(), key)


def test_every_key_reaches_its_flag(render):
    release = render({"configuration": SAMPLES})
    for key, value in SAMPLES.items():
        texts = (
            value if isinstance(value, list) else [json.dumps(value) if value is True else value]
        )
        assert release.flag(flag_of(key)) == [str(text) for text in texts]


def test_values_schema_and_agent_know_the_same_settings(chart, agent):
    values = yaml.safe_load((chart / "values.yaml").read_text())["configuration"]
    schema = json.loads((chart / "values.schema.json").read_text())
    assert set(values) == set(schema["properties"]["configuration"]["properties"])
    assert set(values) == {*SAMPLES, "rebootSentinel", "useRebootSentinelHostPath"}

    usage = subprocess.run([agent, "--help"], text=True, capture_output=True, check=True).stdout
    flags = set(re.findall(r"^ +--([a-z-]+)", usage, re.MULTILINE))
    not_values = {"help", "version", "node-id", "ds-name", "ds-namespace", "pool"}
    assert flags - not_values == {flag_of(key) for key in [*SAMPLES, "rebootSentinel"]}


def test_the_page_and_the_values_open_with_the_same_settings(chart, render, check_config):
    page = (chart.parents[1] / "docs/flags.md").read_text()
    opening = page.split("\n## ")[1]
    rows = re.findall(r"^\|[^|]*\| `--([a-z-]+)` \| `(\w+: .*?)` \|", opening, re.MULTILINE)
    examples = yaml.safe_load("\n".join(example for _, example in rows))
    assert [flag for flag, _ in rows] == [flag_of(key) for key in examples]

    paragraph = (chart / "values.yaml").read_text().split("\nconfiguration:\n")[1].split("\n\n")[0]
    assert list(yaml.safe_load(paragraph)) == list(examples)
    settings = check_config(render({"configuration": examples}))
    assert all(f"--{flag}=" in settings for flag, _ in rows)


def test_the_agent_accepts_what_is_rendered(render, check_config):
    assert "/sentinel/reboot-required" in check_config(render())
    together = {key: value for key, value in SAMPLES.items() if key not in ALTERNATIVES}
    assert "Europe/Berlin" in check_config(render({"configuration": together}))
    for key in ALTERNATIVES:
        values = {key: SAMPLES[key], "prometheusUrl": SAMPLES["prometheusUrl"]}
        assert flag_of(key) in check_config(render({"configuration": values}))


@pytest.mark.parametrize(
    "text",
    ["sh -c 'echo $$ $$$ $HOME'", "sh -c 'test $(cat /proc/$$/x) = $$(y'", "{{ .Values }}", " a "],
)
def test_text_survives_helm_yaml_and_the_kubelet(render, text):
    release = render(
        {"configuration": {"rebootCommand": text}, "extraArgs": {"slack-channel": text}}
    )
    assert release.flag("reboot-command") == release.flag("slack-channel") == [text]


def test_variables_and_slack_templates_are_expanded(render):
    release = render(
        {
            "configuration": {
                "notifyUrl": "ntfy://h/$(TOPIC)",
                "slackUsername": "{{ .Release.Name }}",
            },
            "extraEnvVars": [{"name": "TOPIC", "value": 12345678}],
        }
    )
    assert release.flag("notify-url") == ["ntfy://h/12345678"]
    assert release.flag("slack-username") == ["rota"]


@pytest.mark.parametrize(
    ("line", "flag", "expected"),
    [
        ("drainTimeout: 0", "drain-timeout", ["0"]),
        ("drainTimeout: ''", "drain-timeout", []),
        ("drainTimeout:", "drain-timeout", []),
        ("drainGracePeriod: 0", "drain-grace-period", ["0"]),
        ("drainGracePeriod: -1", "drain-grace-period", ["-1"]),
        ("skipWaitForDeleteTimeout: 2592000", "skip-wait-for-delete-timeout", ["2592000"]),
        ("startTime: 10:30", "start-time", ["10:30"]),
        ("startTime: 0", "start-time", ["0"]),
        ("forceReboot: false", "force-reboot", []),
        ("forceReboot: 'false'", "force-reboot", ["false"]),
        ("forceReboot: yes", "force-reboot", ["true"]),
        ("alertFilterRegexp: |\n    ^A$", "alert-filter-regexp", ["^A$"]),
        ("alertLivenessQuery: off", "alert-liveness-query", ["off"]),
        ("rebootDays: mo,tu", "reboot-days", ["mo,tu"]),
    ],
)
def test_yaml_scalars(render, line, flag, expected):
    assert render(f"configuration:\n  {line}\n").flag(flag) == expected


def test_extra_args_come_last(render):
    extra = {
        "period": "5m",
        "force-reboot": "",
        "dry-run": False,
        "--window": ["a", "b"],
        "x=y": "",
    }
    release = render({"configuration": {"period": "1m"}, "extraArgs": extra})
    assert release.flag("period") == ["1m", "5m"]
    assert release.flag("window") == ["a", "b"]
    assert {"--force-reboot=true", "--dry-run=false", "--x=y"} <= set(release.args)


def test_the_sentinels_folder_is_mounted(render):
    mounted = render({"configuration": {"rebootSentinel": "/var/lib/os/needs-boot"}})
    assert mounted.flag("reboot-sentinel") == ["/sentinel/needs-boot"]
    assert mounted.pod["volumes"][0]["hostPath"] == {"path": "/var/lib/os", "type": "Directory"}

    own = render({"configuration": {"rebootSentinel": "/x/y", "useRebootSentinelHostPath": False}})
    assert own.flag("reboot-sentinel") == ["/x/y"]
    assert [volume["name"] for volume in own.pod["volumes"]] == ["system-bus", "rota-settings"]


def from_secret(name):
    return {
        "extraEnvVars": [{"name": name, "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]
    }


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"configuration": {"timezone": "UTC"}}, "timezone"),
        ({"configuraton": {}}, "configuraton"),
        ({"configuration": {"period": 60}}, 'period: "60" is not a duration'),
        ({"configuration": {"lockTtl": "1w"}}, 'lockTtl: "1w" is not a duration'),
        ({"configuration": {"verifyTimeout": 600}}, 'verifyTimeout: "600" is not a duration'),
        ({"configuration": {"alertLivenessQuery": True}}, "alertLivenessQuery"),
        ({"configuration": {"concurrency": 0}}, "concurrency"),
        ({"configuration": {"rebootMethod": "kexec"}}, "rebootMethod"),
        ({"configuration": {"drainGracePeriod": "30s"}}, "drainGracePeriod"),
        ({"extraArgs": ["--period=1m"]}, "extraArgs"),
        ({"podSecurityPolicy": {"create": True}}, "removed PodSecurityPolicy"),
        ({"podLabels": {"app.kubernetes.io/name": "x"}}, "podLabels cannot change"),
        ({"service": {"create": True, "nodePort": 30000}}, "needs service.type NodePort"),
        (from_secret("KURED_PRE_REBOOT_NODE_LABELS"), "admission policy needs it"),
        (from_secret("KURED_DS_NAME"), "only known in the pod"),
    ],
)
def test_refusals(render, values, reason):
    with pytest.raises(Refused, match=reason):
        render(values)
