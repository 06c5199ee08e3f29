import re
import shlex

import pytest

# Those of kured 1.23.0.
KURED_DEFAULTS = {
    "alert-filter-match-only": "false",
    "alert-filter-regexp": "",
    "alert-firing-only": "false",
    "annotate-nodes": "false",
    "blocking-pod-selector": "",
    "concurrency": "1",
    "drain-delay": "0",
    "drain-grace-period": "-1",
    "drain-pod-selector": "",
    "drain-timeout": "0",
    "ds-name": "kured",
    "ds-namespace": "kube-system",
    "end-time": "23:59:59",
    "force-reboot": "false",
    "lock-annotation": "weave.works/kured-node-lock",
    "lock-release-delay": "0",
    "lock-ttl": "0",
    "log-format": "text",
    "message-template-drain": "Draining node %s",
    "message-template-reboot": "Rebooting node %s",
    "message-template-uncordon": "Node %s rebooted & uncordoned successfully!",
    "metrics-host": "",
    "metrics-port": "8080",
    "node-id": "",
    "notify-url": "",
    "period": "1h",
    "post-reboot-node-labels": "",
    "pre-reboot-node-labels": "",
    "prefer-no-schedule-taint": "",
    "prometheus-url": "",
    "reboot-command": "/bin/systemctl reboot",
    "reboot-days": "su,mo,tu,we,th,fr,sa",
    "reboot-delay": "0",
    "reboot-method": "command",
    "reboot-sentinel": "/var/run/reboot-required",
    "reboot-sentinel-command": "",
    "reboot-signal": "39",
    "skip-wait-for-delete-timeout": "0",
    "slack-channel": "",
    "slack-hook-url": "",
    "slack-username": "kured",
    "start-time": "0:00",
    "time-zone": "UTC",
}

OWN_UPDATES = ["--update-check-command=check", "--update-command=flash hunter2"]


def values(done):
    return dict(re.findall(r"^--([a-z-]+)=(.*?)(?: +# \w+)?$", done.stdout, re.MULTILINE))


def test_the_defaults_are_kureds_but_for_four(rota):
    ours = values(rota("config"))
    assert {name: ours[name] for name, value in KURED_DEFAULTS.items() if ours[name] != value} == {
        "period": "1m",
        "reboot-method": "systemd",
        "drain-timeout": "",
        "slack-username": "",
    }


def test_every_flag_of_kured_is_taken_as_a_flag_and_as_a_variable(rota):
    given = {name: value for name, value in KURED_DEFAULTS.items() if value}
    variables = {f"KURED_{name.upper().replace('-', '_')}": value for name, value in given.items()}
    as_flags = values(rota("config", *(f"--{name}={value}" for name, value in given.items())))
    assert as_flags == values(rota("config", **variables))
    assert given.items() <= as_flags.items()


def test_each_value_says_where_it_comes_from(rota):
    flags = ["--period", "2m", "--concurrency=2", "--reboot-command=reboot", "--reboot-days=mo, tu"]
    done = rota("config", *flags, KURED_PERIOD="3m", KURED_REBOOT_DAYS="sa")
    assert {
        "--period=3m # KURED_PERIOD",
        "--concurrency=2",
        "--reboot-method=command # implied",
        "--reboot-days=mo,tu,sa # KURED_REBOOT_DAYS",
        "--lock-ttl=0 # default",
    } <= {" ".join(line.split()) for line in done.stdout.splitlines()}
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("flags", "soak"),
    [
        (["--update-preset=apt"], "2m"),
        (OWN_UPDATES, "2m"),
        (["--update-preset=off"], "0"),
        (["--update-preset=dnf", "--canary-soak=0"], "0"),
    ],
)
def test_updates_have_canaries_unless_those_are_turned_off(rota, flags, soak):
    assert values(rota("config", *flags))["canary-soak"] == soak


def test_secrets_are_hidden(rota):
    done = rota(
        "config",
        "--prometheus-url=https://ann:hunter2@prometheus:9090/?token=hunter2",
        "--prometheus-header=X-Key: hunter2",
        "--slack-hook-url=https://hooks.slack.com/services/A/B/hunter2",
        "--pre-drain-hook=https://ops/hunter2",
        "--pre-reboot-hook=curl -u ann:hunter2 ops",
        KURED_NOTIFY_URL="'ifttt://hunter2?events=a'\ndiscord://hunter2@1",
    )
    assert "hunter2" not in done.stdout + done.stderr
    assert {
        "prometheus-url": "https://(hidden)@prometheus:9090/(hidden)",
        "prometheus-header": "X-Key: (hidden)",
        "pre-reboot-hook": "curl (hidden)",
        "notify-url": "discord://(hidden)",
    }.items() <= values(done).items()


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--period=60", "needs a unit"),
        ("--period=0", "less than"),
        ("--period=", "not a duration"),
        ("--period", "missing"),
        ("--lock-ttl=-1h", "less than"),
        ("--concurrency=0", "between 1 and"),
        ("--concurrency=501", "between 1 and 500"),
        ("--concurrency=0%", "between 1% and 100%"),
        ("--concurrency=101%", "between 1% and 100%"),
        ("--concurrency=12.5%", "whole percentage"),
        ("--pool=Storage", "small letters"),
        ("--priority=high", "whole number"),
        ("--concurrency=1.5", "whole number"),
        ("--concurrency=08", "whole number"),
        ("--metrics-port=99999999999999999999", "between"),
        ("--force-reboot=yes", "neither true nor false"),
        ("--reboot-method=kexec", "systemd, command, signal"),
        ("--max-unavailable=0", "no node could ever"),
        ("--max-unavailable=101%", "percentage"),
        ("--health-check=volumes.longhorn.io", "neither RESOURCE:PATH=VALUE nor off"),
        ("--health-check=longhorn.io/v1/Volume:status.a=b", "its plural and its group"),
        ("--health-check=a.b:status.conditions[?(@.type=='Ready')].status=True", "by its type"),
        ("--health-check=a.b:status.phase!=Failed", "field names between dots"),
        ("--health-check=a.b:status.phase==Ready", "one plain value"),
        ("--health-check=a.b:status.phase=Ready,c.d:status.phase=Up", "repeat the flag"),
        ("--health-check=a.b:status.phase=", "one plain value"),
        ("--health-check=secrets:data.key=x", "Secrets"),
        ("--reboot-days=funday", "not a day"),
        ("--reboot-days=", "empty"),
        ("--start-time=25:00", "not a time of day"),
        ("--time-zone=Mars/Olympus", "not a time zone"),
        ("--window=mon 1-5", "minutes"),
        ("--freeze=24.12.2026", "not a date"),
        ("--reboot-command=sh -c 'x", "never closed"),
        ("--reboot-sentinel-command=# x", "no program"),
        ("--reboot-sentinel-command=check 2>/dev/null || exit 0", 'its ">" would be plain text'),
        ("--reboot-sentinel-command=a || b", 'its "||" would be plain text'),
        ("--reboot-sentinel-command=! check", 'its "!"'),
        ("--reboot-sentinel-command=test -f $FLAG", 'its "$"'),
        ("--reboot-sentinel-command=test -f `flag`", 'its "`"'),
        ("--reboot-command=sync; reboot", "sh -c 'sync; reboot'"),
        ("--reboot-command=sync\nreboot\n", "a line break"),
        ("--reboot-command=sh -c 'sync' && reboot", "sh -c 'sh -c '\\''sync'\\'' && reboot'"),
        ("--verify-hook=check --token hunter2 | grep ok", "sh -c 'COMMAND'"),
        ("--pre-drain-hook=curl http://ops/?a=hunter2&b", 'its "&"'),
        ("--node-id=Worker", "not a name"),
        ("--ds-namespace=a.b", "not a namespace"),
        ("--lock-annotation=rota.reboot/paused", "keeps for itself"),
        ("--topology-key=a b", "not a key"),
        ("--prefer-no-schedule-taint=a=b:NoSchedule", "key alone"),
        ("--pre-reboot-node-labels=a", "not key=value"),
        ("--pre-reboot-node-labels=a=b c", "not a label's value"),
        ("--post-reboot-node-labels=rota.reboot/hold=true", "keeps for itself"),
        ("--blocking-pod-selector=a in b", "parentheses"),
        ("--blocking-pod-selector=", "block for ever"),
        ("--alert-filter-regexp=(a", "parenthesis"),
        ("--message-template-drain=%n", "not understood"),
        ("--blocking-query=" + "x" * 8193, "longer than 8192"),
        ("--freeze=" + "12-24," * 129, "more than 128"),
        ("--prometheus-url=hunter2:9090", "http://"),
        ("--prometheus-url=http://ann:hunter2@host:port", "cannot be read"),
        ("--prometheus-header=hunter2", "colon"),
        ("--prometheus-header=A: hunter2\nB: c", "line break"),
        ("--pre-drain-hook=htps://ops/hunter2", "http://"),
        ("--slack-hook-url=hunter2", "http://"),
        ("--max-uptime=30m", "less than 1h"),
        ("--cluster-name=a\nb", "one line"),
        ("--alertmanager-url=hunter2:9093", "http://"),
        ("--silence={}", "nearly every alert"),
        ("--silence=node!=%s", "nearly every alert"),
        ('--silence=node=""', "nearly every alert"),
        ('--silence=alertname=~".+", job!="x"', "nearly every alert"),
        ('--silence=node=~"%s|"', "nearly every alert"),
        ('--silence=severity=~"warning|critical", cluster=prod', "nearly every alert"),
        ("--silence=TargetDown", "a label's name"),
        ('--silence="k8s.cluster.name"=prod', "nearly every alert"),
        ('--silence=""=%s', "a label's name"),
        ("--silence=%s=up", "a label's name"),
        ("--silence=node==%s", "a label's name"),
        ("--silence=node=%s job=x", "a comma between"),
        ("--silence=node='%s'", "double quotes"),
        ('--silence=node="%s', "not closed"),
        ('--silence=node="{{ .Node }}"', "write %s"),
        ("--silence=node=$NODE", "write %s"),
        ('--silence=job=~"(a"', "parenthesis"),
        ("--silence=" + "a=b," * 17, "more than 16"),
        ("--notify-url=hunter2", "scheme"),
        ("--notify-url=slak://hunter2", "is not one of bark"),
        ("--notify-url=https://host/hunter2", "generic+https"),
        ("--notify-url=https://evilhooks.slack.com/hunter2", "generic+https"),
        ("--notify-url=slack://hunter2/B", "three parts"),
        ("--notify-url=slack://A/B/C?colour=hunter2", '"colour" is not one of'),
        ("--notify-url=ntfy://ann:pass?hunter2@host/t", "is not one of"),
        ("--notify-url=ntfy://host/t?title=hunter2%0AX:+y", "line break"),
        ("--notify-url=ntfy://host/t?priority=hunter2", "must be one of"),
        ("--notify-url=gotify:///hunter2", "no host"),
        ("--notify-url=gotify://host/hunter2?priority=high", "whole number"),
        ("--notify-url=generic://host/hunter2%", "%25"),
        ("--notify-url=generic://host/hunter2?method=GET+/x", "method"),
        ("--notify-url=telegram://1:hunter2@telegram", "chats is missing"),
        ("--notify-url=smtp://ann:hunter2@host/?from=a@b", "missing"),
        ("--notify-url=opsgenie://host/jsm/ops/integration", "the key is missing"),
        ("--notify-url=opsgenie://ann@host/hunter2", "before the @ would not be used"),
        ("--notify-url=matrix://:hunter2@host/prefix", "the path would not be used"),
        ("--notify-url=matrix://:hunter2@host?rooms=a&rooms=b", "rooms is given twice"),
        ("--notify-url=mattermost://host/hunter2/ops/more", "the end of the path"),
        ("--notify-url=mattermost://host/hunter2/#ops", "what follows the #"),
        ("--notify-url=mattermost://ann:hunter2@host/token", "the password"),
        ("--notify-url=mattermost://host/hooks/hunter2", "leave /hooks out"),
        ("--notify-url=rocketchat://host/A/hunter2/ops/#dev", "two channels"),
        ("--notify-url=rocketchat://host/A/hunter2?channel=ops", "the query"),
        ("--notify-url=zulip://a:hunter2@host?stream=s&type=private", '"type" is not one of'),
        ("--notify-url=zulip://a:hunter2@host/zulip?stream=s", "the path"),
        ("--notify-url=telegram://1:hunter2@bots.example?chats=1", "the host"),
        ("--notify-url=join://:hunter2@other?devices=a", "the host"),
        ("--notify-url=ntfy://hunter2@host/topic", "the password is missing"),
        ("--notify-url=gotify://ann:hunter2@host/token", "before the @"),
        ("--notify-url=discord://a:hunter2@1", "the password"),
        ("--notify-url=pushover://:hunter2@user/phone", "the path"),
        ("--notify-url=bark://ann:hunter2@host", "before the @"),
        ("--notify-url=ifttt://key/hunter2?events=a", "the path"),
        ("--notify-url=pushbullet://ann@hunter2", "before the @"),
        ("--notify-url=slack://bot:hunter2@A/B/C", "the password"),
        ("--notify-url=slack://hook:A-B-hunter2@webhook#ops", "what follows the #"),
        ("--notify-url=teams://g@t/a/hunter2?host=https://host/", "nothing goes between"),
        ("--notify-url=generic://host/hun#hunter2", "what follows the #"),
        ("--notify-url=googlechat://a:hunter2@host/v1?key=k&token=t", "before the @"),
        ("--notify-url=smtp://:hunter2@host/?from=a@b&to=c@d", "the user is missing"),
        ("--notify-url=smtp://host/hunter2?from=a@b&to=c@d", "the path"),
        ("--notify-url=smtp:///?from=a@b&to=c@d", "URL"),
        ("--notify-url=smtp://host/?from=a@b&to=c@d%0D%0ADATA", "bare address"),
    ],
    ids=lambda value: value[:50],
)
def test_a_bad_value_is_refused_with_its_flag_and_a_good_one(rota, flag, cause):
    name = flag.split("=")[0]
    done = rota("config", flag, status=2)
    assert done.stdout == "" and "hunter2" not in done.stderr
    assert re.fullmatch(
        f"rota: {name}: .*{re.escape(cause)}.*; for example {name}=.+\n", done.stderr
    ), done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "sh -c 'a || b > c'",
        "grep -E '^(a|b)$' f",
        "find / -exec true {} \\;",
        "# why\ntest ! -f a\n",
    ],
)
def test_a_shell_operator_that_is_quoted_is_an_argument(rota, command):
    assert rota("config", f"--reboot-sentinel-command={command}").stderr == ""


def test_the_shell_form_that_a_refusal_shows_is_taken(rota):
    refusal = rota("config", "--reboot-command=echo 'a b' > /c && reboot", status=2).stderr
    (remedy,) = re.findall(r"or write (.*); for example", refusal)
    assert shlex.split(remedy) == ["sh", "-c", "echo 'a b' > /c && reboot"]
    assert rota("config", f"--reboot-command={remedy}").stderr == ""


@pytest.mark.parametrize(
    ("flag", "warning"),
    [
        ("--notify-url=teams://g@t/a/hunter2?host=host.example", "Workflows"),
        ("--notify-url=teams://g@t:a@hunter2", "Workflows"),
        ("--notify-url=teams+https://x.webhook.office.com/a/b/c/hunter2", "Workflows"),
        ("--notify-url=https://x.webhook.office.com/webhookb2/hunter2", "Workflows"),
        ("--notify-url=generic://x.webhook.office.com/hunter2", "Workflows"),
        ("--slack-hook-url=https://x.webhook.office.com/hunter2", "Workflows"),
        ("--notify-url=matrix://:hunter2@host?title=a", "no effect: title"),
        ("--notify-url=generic://host?$key=hunter2", "without template=json"),
        ("--notify-url=telegram://1:hunter2@telegram?chats=1&title=a&parsemode=Markdown", "title"),
    ],
)
def test_a_retired_service_or_an_idle_option_is_a_warning(rota, flag, warning):
    said = rota("config", flag).stderr
    assert said.startswith("rota: warning: notification URL 1: ")
    assert warning in said and "hunter2" not in said


def test_a_bad_variable_is_named(rota):
    done = rota("config", status=2, KURED_LOCK_TTL="1w")
    assert done.stderr.startswith("rota: --lock-ttl (from KURED_LOCK_TTL): ")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--force-reboot", "false"], 'kured reads "--force-reboot false" as true'),
        (["--prometheus-header", "Key:", "hunter2"], "--prometheus-header is followed by a stray"),
        (["--notify-ur=hunter2"], "unknown flag --notify-ur; did you mean --notify-url?"),
        (["-period=1m"], "did you mean --period?"),
        (["--notify-url hunter2"], "--notify-url and its value are one argument"),
        (["--verbosity"], "unknown flag --verbosity; --help"),
        (["--", "--dry-run"], "nothing may follow"),
        (["--window=sat", "--start-time=2am"], "--window and --start-time cannot"),
        (["--start-time=3am", "--end-time=03:00"], "--start-time and --end-time are the same"),
        (["--sentinel-preset=rhel", "--reboot-sentinel-command=true"], "--sentinel-preset and"),
        (["--update-command=flash"], "--update-command needs --update-check-command"),
        (["--update-check-command=check"], "--update-check-command needs --update-command"),
        (["--update-preset=apt", *OWN_UPDATES], "--update-preset and --update-command cannot"),
        (["--update-preset=yum"], "is not one of"),
        (["--blocking-query=up"], "--blocking-query needs --prometheus-url"),
        (["--prometheus-url=http://a:hunter2@p", "--prometheus-token-file=/t"], "one login"),
        (["--notify-url=logger://"] * 17, "more than 16"),
    ],
)
def test_a_bad_command_line_is_refused(rota, arguments, cause):
    done = rota("config", *arguments, status=2)
    assert cause in done.stderr and "hunter2" not in done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        ["--alert-firing-only"],
        ["--reboot-command=reboot", "--reboot-method=signal"],
        ["--slack-hook-url=https://hooks.slack.com/services/A/B/C", "--notify-url=logger://"],
        ["--lock-ttl=5m", "--lock-release-delay=10m", "--max-failed-nodes=1"],
        ["--alert-filter-regexp=", "--prometheus-url=http://p"],
    ],
)
def test_a_pointless_flag_that_kured_takes_is_only_a_warning(rota, flags):
    assert rota("config", *flags).stderr.startswith(f"rota: warning: {flags[0].split('=')[0]} ")


@pytest.mark.parametrize(
    ("flag", "remedy"),
    [("--force-reboot", "--drain-timeout=10m"), ("--lock-ttl=30m", "--max-failed-nodes=1")],
)
def test_a_flag_that_means_less_than_under_kured_names_the_remedy(rota, flag, remedy):
    warning = rota("config", flag).stderr
    assert "unlike under kured" in warning and remedy.split("=")[0] in warning
    assert rota("config", flag, remedy).stderr == ""


@pytest.mark.parametrize(
    ("command", "is_recipe"),
    [
        ('sh -c "! needs-restarting --reboothint"', True),
        ("/bin/bash -c '!  /usr/bin/needs-restarting -r'", True),
        ("'sh -c \"! needs-restarting --reboothint\"'", True),
        ('sh -c \\"! needs-restarting --reboothint\\"', True),
        ("sh -c ! needs-restarting --reboothint", True),
        ('sh -c "! needs-restarting -r > /dev/null 2>&1"', True),
        ("needs-restarting --reboothint", False),
        ('sh -c "! needs-restarting -r && test -e /etc/allowed"', False),
        ('sh -c "! needs-restarting --services"', False),
    ],
)
def test_kureds_recipe_for_rhel_is_taken_as_the_preset(rota, command, is_recipe):
    done = rota("config", f"--reboot-sentinel-command={command}")
    assert ("taken as --sentinel-preset=rhel" in done.stderr) == is_recipe


@pytest.mark.parametrize("presets", ["kernel,", "kernel,arch", ","])
def test_every_preset_of_a_list_is_checked(rota, presets):
    assert "is not one of" in rota("config", f"--sentinel-preset={presets}", status=2).stderr
