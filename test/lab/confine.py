"""Runs one program in the namespaces of a lab node or of a pod. `sandbox.py` starts this script.

    confine.py FD < PLAN

PLAN is one line of JSON. The program's process ID, as the lab sees it, goes to FD. The program
is killed when standard input closes, so nothing outlives the lab.

Only the standard library is imported: every boot and every container pays for the start-up.
"""

import ctypes
import json
import os
import select
import signal
import sys
import warnings  # noqa: F401  (os.execvpe imports it, when the new root may hold no Python)

NEW_CLOCKS, NEW_MOUNTS, NEW_USERS, NEW_PIDS = 0x80, 0x20000, 0x10000000, 0x20000000
MS_BIND, MS_REC, MS_PRIVATE, MNT_DETACH = 0x1000, 0x4000, 0x40000, 2
PR_SET_PDEATHSIG, PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS = 1, 24, 38
SYS_MOUNT_SETATTR, AT_FDCWD, AT_RECURSIVE, MOUNT_ATTR_RDONLY = 442, -100, 0x8000, 1
EXIT_NOT_STARTED = 125

# An agent reaches a host by these paths. None of them may lead to the lab's own, which are those of
# tools/isolate.sh and not the machine's.
WAYS_TO_THE_HOST = (
    "/proc/self/ns/pid",
    "/proc/self/ns/mnt",
    "/proc/1/ns/pid",
    "/proc/1/ns/mnt",
    "/proc/1/root/run",
    "/run",
    "/var/run",
    "/run/dbus",
    "/run/dbus/system_bus_socket",
    "/run/systemd",
)
# No namespace covers these: in any /proc, root writes to the machine's kernel through them.
KERNEL_CONTROLS = ("/proc/sys", "/proc/sysrq-trigger")

libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *args: object) -> None:
    wide = [ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args]
    encoded = [arg.encode() if isinstance(arg, str) else arg for arg in wide]
    if getattr(libc, function)(*encoded) < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}{args}: {os.strerror(number)}")


def reachable() -> dict[str, tuple[int, int]]:
    """What the ways to the host lead to from here, by device and inode."""
    found = {}
    for path in WAYS_TO_THE_HOST:
        try:
            status = os.stat(path)
        except OSError:
            continue
        found[path] = status.st_dev, status.st_ino
    return found


def require_isolation(lab: dict[str, tuple[int, int]]) -> None:
    here = reachable()
    for path in ("/proc/self/ns/pid", "/proc/self/ns/mnt", "/run"):
        if path not in here or path not in lab:
            raise OSError(f"cannot tell whose {path} this is")
    shared = [path for path, identity in here.items() if identity in lab.values()]
    if shared:
        raise OSError(f"not isolated: the lab's own {', '.join(shared)} can be reached")


def become_root() -> None:
    maps = {"setgroups": "deny", "uid_map": f"0 {os.getuid()} 1", "gid_map": f"0 {os.getgid()} 1"}
    call("unshare", NEW_USERS)
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)


def join(pid: int, kinds: list[str]) -> None:
    handles = [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in kinds]
    for handle in handles:
        call("setns", handle, 0)


def add_uptime(seconds: int) -> None:
    call("unshare", NEW_CLOCKS)
    with open("/proc/self/timens_offsets", "w") as file:
        file.write(f"monotonic {seconds} 0\nboottime {seconds} 0\n")


def bind(source: str, target: str) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.close(os.open(target, os.O_CREAT))
    call("mount", source, target, None, MS_BIND | MS_REC, None)


def make_read_only(target: str, flags: int) -> None:
    attributes = (ctypes.c_uint64 * 4)(MOUNT_ATTR_RDONLY)
    call("syscall", SYS_MOUNT_SETATTR, AT_FDCWD, target, flags, attributes, 32)


def enter_new_root(root: str, mounts: list[tuple[str, str, bool]], links: dict[str, str]) -> None:
    call("unshare", NEW_MOUNTS)
    call("mount", None, "/", None, MS_REC | MS_PRIVATE, None)
    call("mount", "tmpfs", root, "tmpfs", 0, "mode=755")
    os.mkdir(root + "/proc")
    call("mount", "proc", root + "/proc", "proc", 0, None)
    for control in filter(os.path.exists, (root + path for path in KERNEL_CONTROLS)):
        bind(control, control)
        make_read_only(control, 0)
    for source, target, _ in mounts:
        bind(source, root + target)
    for name, destination in links.items():
        os.makedirs(os.path.dirname(root + name), exist_ok=True)
        os.symlink(destination, root + name)
    for _, target, writable in mounts:
        if not writable:
            make_read_only(root + target, AT_RECURSIVE)
    make_read_only(root, 0)
    os.chdir(root)
    call("pivot_root", ".", ".")
    call("umount2", ".", MNT_DETACH)
    os.chdir("/")


def keep_only(capabilities: list[int]) -> None:
    """uid 0 gets the bounding set when it starts a program, as in a container."""
    with open("/proc/sys/kernel/cap_last_cap") as file:
        last = int(file.read())
    for capability in set(range(last + 1)) - set(capabilities):
        call("prctl", PR_CAPBSET_DROP, capability, 0, 0, 0)
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def supervise(child: int) -> int:
    ended, _, _ = select.select([sys.stdin.fileno(), os.pidfd_open(child)], [], [])
    if sys.stdin.fileno() in ended:
        os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return code if code >= 0 else 128 - code


def main() -> int:
    report = int(sys.argv[1])
    plan = json.loads(sys.stdin.readline())
    lab = reachable()

    privileged = os.geteuid() == 0
    if plan["beside"]:
        join(plan["beside"], ([] if privileged else ["user"]) + plan["shares"])
    elif not privileged:
        become_root()
    if "pid" not in plan["shares"]:
        call("unshare", NEW_PIDS)
    if plan["extra_uptime"]:
        add_uptime(plan["extra_uptime"])

    if child := os.fork():
        os.write(report, f"{child}\n".encode())
        os.close(report)
        return supervise(child)

    # Closed by a successful exec, which is how the lab learns that the program runs.
    os.set_inheritable(report, False)
    call("prctl", PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
    if "mnt" not in plan["shares"]:
        enter_new_root(plan["root"], plan["mounts"], plan["links"])
    require_isolation(lab)
    if plan["capabilities"] is not None:
        keep_only(plan["capabilities"])
    os.dup2(os.open("/dev/null", os.O_RDONLY), 0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvpe(plan["argv"][0], plan["argv"], plan["env"])


if __name__ == "__main__":
    try:
        os._exit(main())
    except OSError as error:
        os.write(int(sys.argv[1]), f"refused: {error}\n".encode())
        os._exit(EXIT_NOT_STARTED)
