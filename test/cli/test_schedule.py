from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest


def test_it_prints_the_state_and_the_next_windows(rota):
    flags = ["--window=2nd tue 22:00-04:00", "--window", "last sun", "--freeze=03-01..03-15"]
    done = rota("schedule", *flags, "--time-zone=Europe/Berlin", "--at", "2026-01-13T23:00:00Z")
    assert done.stdout.splitlines() == [
        "open until Wed 2026-01-14 04:00 CET",
        "Next windows:",
        "  Sun 2026-01-25 00:00 CET until Mon 2026-01-26 00:00 CET",
        "  Tue 2026-02-10 22:00 CET until Wed 2026-02-11 04:00 CET",
        "  Sun 2026-02-22 00:00 CET until Mon 2026-02-23 00:00 CET",
        "  Sun 2026-03-29 00:00 CET until Mon 2026-03-30 00:00 CEST",
        "  Tue 2026-04-14 22:00 CEST until Wed 2026-04-15 04:00 CEST",
    ]


def test_by_default_it_is_always_open(rota):
    assert rota("schedule").stdout == "open for ever\n"


def test_a_freeze_is_named(rota):
    done = rota("schedule", "--at=2026-12-24T12:00:00Z", KURED_FREEZE="2026-12-24, 2026-12-25")
    assert done.stdout.splitlines() == [
        "closed (frozen) until Sat 2026-12-26 00:00 UTC",
        "Next windows:",
        "  Sat 2026-12-26 00:00 UTC for ever",
    ]


@pytest.mark.parametrize(
    ("at", "state"),
    [
        ("2026-01-05T02:00:00-05:00", "open"),
        ("2026-01-05T02:00:01-05:00", "closed"),
        ("2026-01-09T15:29:59-05:00", "closed"),
        ("2026-01-09T15:30:00-05:00", "open"),
        ("2026-01-10T01:00:00-05:00", "closed"),
        ("2026-07-10T15:30:00-04:00", "open"),
    ],
)
def test_kureds_overnight_window_as_people_type_it(rota, at, state):
    flags = ["--reboot-days='mon-wed, Thursday,5'", '--start-time="3:30pm"', "--end-time=2AM"]
    done = rota("schedule", *flags, "--time-zone='America/New_York'", f"--at={at}")
    assert done.stdout.split()[0] == state


@pytest.mark.parametrize("zone", ["Europe/Dublin", "Australia/Lord_Howe", "America/Havana"])
def test_the_windows_around_a_clock_change_agree_with_python(rota, zone):
    def local(moment):
        return moment.astimezone(ZoneInfo(zone))

    def is_open(moment):
        return (0, 30) <= (local(moment).hour, local(moment).minute) < (1, 45)

    step = timedelta(minutes=15)
    year = [datetime(2040, 1, 1, tzinfo=UTC) + step * count for count in range(365 * 96)]
    jumps = [at for at in year if local(at).utcoffset() != local(at - step).utcoffset()]
    assert len(jumps) == 2
    for start in (jump - timedelta(hours=36) for jump in jumps):
        edges = [at for at in year if at > start and is_open(at) != is_open(at - step)]
        texts = [f"{local(at):%a %F %R %Z}" for at in edges[:10]]
        flags = ["--window=00:30-01:45", "--time-zone=Local", f"--at={start.isoformat()}"]
        assert rota("schedule", *flags, TZ=zone).stdout.splitlines()[2:] == [
            f"  {opens} until {closes}"
            for opens, closes in zip(texts[::2], texts[1::2], strict=True)
        ]


@pytest.mark.parametrize(
    "flag", ["--at=tomorrow", "--at", "--at=2200-01-01T00:00:00Z", "--window=x"]
)
def test_a_bad_flag_is_refused(rota, flag):
    done = rota("schedule", flag, status=2)
    assert done.stdout == "" and done.stderr.startswith(f"rota: {flag.split('=')[0]}: ")


@pytest.mark.parametrize(
    ("flags", "opens", "closes"),
    [
        (["--window=Sundays, 2\N{EN DASH}5 a.m."], "Sun 2026-01-04 02:00", "Sun 2026-01-04 05:00"),
        (["--window=fri 22:00-sun 06:00"], "Fri 2026-01-02 22:00", "Sun 2026-01-04 06:00"),
        (["--window=last friday of the month"], "Fri 2026-01-30 00:00", "Sat 2026-01-31 00:00"),
        (
            ["--reboot-days=weekends", "--start-time=noon", "--end-time=midnight"],
            "Sat 2026-01-03 12:00",
            "Sun 2026-01-04 00:00",
        ),
        (
            ["--reboot-days=mon, tue, and wed", "--start-time=midnight", "--end-time=midnight"],
            "Mon 2026-01-05 00:00",
            "Thu 2026-01-08 00:00",
        ),
        (
            ["--freeze=12-20 to 01-05, 2026-02-01 6pm until 2026-02-03"],
            "Tue 2026-01-06 00:00",
            "Sun 2026-02-01 18:00",
        ),
    ],
)
def test_every_flag_takes_what_people_type(rota, flags, opens, closes):
    done = rota("schedule", *flags, "--at=2026-01-01T00:00:00Z")
    assert done.stdout.splitlines()[2] == f"  {opens} UTC until {closes} UTC"


def test_two_meanings_are_both_given(rota):
    assert (
        '--window: "sat 10-2am" may mean "sat 10:00-02:00" or "sat 22:00-02:00": write the one'
        in rota("schedule", "--window=sat 10-2am", status=2).stderr
    )
