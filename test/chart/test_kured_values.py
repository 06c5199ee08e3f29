"""Values that were written for kured's chart."""

import shutil

import pytest

from chart.rendering import Refused, helm, umbrella

# The defaults of kured's chart that differ from ours in value or in shape.
KURED = """
image: {repository: ghcr.io/kubereboot/kured, tag: 1.23.0}
extraEnvVars:
initContainers: {}
serviceAccount: {create: true, name: null}
rbac: {create: true}
containerSecurityContext: {privileged: true, readOnlyRootFilesystem: true}
priorityClassName: ""
configuration:
  useRebootSentinelHostPath: true
  rebootSentinel: /var/run/reboot-required
  rebootCommand: /bin/systemctl reboot
"""


@pytest.fixture
def kured_chart(request):
    return request.config.getoption("--peer-chart") or pytest.skip("needs --peer-chart")


def test_kureds_defaults_keep_their_meaning(render, check_config):
    release = render(KURED)
    assert release.container["image"] == render().container["image"]
    assert release.pod["hostPID"] and release.container["securityContext"]["privileged"]
    assert "/bin/systemctl reboot" in check_config(release)


def test_reuse_values_still_gives_every_object(render, chart, tmp_path):
    """`helm upgrade --reuse-values` swaps our values.yaml for the old release's values."""
    swapped = shutil.copytree(chart, tmp_path / "rota")
    (swapped / "values.yaml").write_text(KURED)
    kinds = [item["kind"] for item in render(source=swapped).objects]
    assert kinds == [item["kind"] for item in render().objects]


@pytest.mark.parametrize(
    ("values", "granted"),
    [
        ({}, False),
        ({"nameOverride": "kured"}, True),
        ({"nameOverride": "kured", "rbac": {"allowKured": False}}, False),
        ({"rbac": {"allowKured": True}}, True),
    ],
)
def test_kureds_permissions_last_through_an_upgrade(render, values, granted):
    assert ("update" in render(values).all("Role")[0]["rules"][0]["verbs"]) == granted


def test_a_sentinel_command_is_not_dropped(render):
    release = render({"configuration": {"rebootSentinelCommand": "test -e /x"}})
    assert release.flag("reboot-sentinel-command") == ["test -e /x"]


def test_an_umbrella_chart_needs_the_alias(render, chart, tmp_path):
    values = {"kured": {"configuration": {"rebootDays": ["sun"]}}}
    aliased = render(values, name="os", source=umbrella(tmp_path / "a/kured", chart, "kured"))
    assert (aliased.flag("reboot-days"), aliased.flag("ds-name")) == (["sun"], ["os-kured"])

    plain = umbrella(tmp_path / "b/kured", chart)
    with pytest.raises(Refused, match="alias: kured"):
        render(values, name="os", source=plain)
    assert render({"rota": {"nameOverride": "rota"}}, name="os", source=plain).one("DaemonSet")
    assert render(name="os", source=umbrella(tmp_path / "platform", chart)).one("DaemonSet")


@pytest.mark.parametrize(
    ("configuration", "remedy"),
    [({"forceReboot": True}, {"drainTimeout": "10m"}), ({"lockTtl": "30m"}, {"maxFailedNodes": 5})],
)
def test_the_notes_warn_of_a_value_that_means_less_than_under_kured(chart, configuration, remedy):
    def notes(settings):
        install = ("install", "rota", chart, "--dry-run=client")
        return helm("helm", *install, values={"configuration": settings}).partition("NOTES:")[2]

    (key,) = configuration
    assert f"WARNING: {key}" in notes(configuration)
    assert "WARNING" not in notes(configuration | remedy)


def test_a_full_copy_of_kureds_values(render, check_config, kured_chart):
    values = (kured_chart / "values.yaml").read_text() + "\nnameOverride: kured\n"
    ours, theirs = render(values, name="kured"), render(values, name="kured", source=kured_chart)
    check_config(ours)
    assert set(theirs.args) <= set(ours.args)
    assert ours.one("DaemonSet")["spec"]["selector"] == theirs.one("DaemonSet")["spec"]["selector"]
    for key in ("name", "ports", "livenessProbe", "readinessProbe"):
        assert ours.container[key] == theirs.container[key]
    for key in ("serviceAccountName", "hostPID", "hostNetwork", "tolerations", "nodeSelector"):
        assert ours.pod[key] == theirs.pod[key]


def test_a_map_in_place_of_a_list_is_refused(render):
    with pytest.raises(Refused, match="initContainers"):
        render({"initContainers": {"name": "first"}})
