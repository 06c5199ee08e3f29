"""Runs a pod's container as its spec says: arguments, variables, volumes and capabilities."""

import base64
import dataclasses
import re
import signal
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from .api import Api, Json
from .host import PATH, Host
from .sandbox import Mount, Plan, Sandbox

ACCOUNT_FOLDER = "/run/secrets/kubernetes.io/serviceaccount"
METRICS_PORT = 18080

# In the kernel's order.
_CAPABILITIES = (
    "CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE "
    "NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO "
    "SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT"
)
_SANITIZERS = {
    "ASAN_OPTIONS": "detect_leaks=1:detect_stack_use_after_return=1:handle_abort=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def _capabilities(container: Json) -> list[int] | None:
    context = container.get("securityContext", {})
    wanted = context.get("capabilities", {})
    if context.get("privileged") or "ALL" not in wanted.get("drop", []):
        return None
    return [_CAPABILITIES.split().index(name) for name in wanted.get("add", [])]


def _expand(text: str, env: dict[str, str]) -> str:
    """The kubelet's `$(NAME)` and `$$`."""
    return re.sub(
        r"\$\$|\$\(([^)]*)\)",
        lambda found: "$" if found[0] == "$$" else env.get(found[1], found[0]),
        text,
    )


def _on_loopback(argv: Sequence[str], address: str) -> list[str]:
    """Pods share the lab's network, where an agent would listen on every address."""
    has_verb = len(argv) > 1 and not argv[1].startswith("-")
    return (
        [*argv]
        if has_verb
        else [*argv, f"--metrics-host={address}", f"--metrics-port={METRICS_PORT}"]
    )


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, as when the kubelet updates a volume."""
    draft = path.with_name(f".{path.name}")
    draft.write_bytes(content)
    draft.replace(path)


class PodFiles:
    """What the kubelet fetches for a pod. It outlasts restarts of the container and of the node."""

    def __init__(self, api: Api, pod: Json, host: Host, ca: Path) -> None:
        self._api = api
        self._host = host
        self.pod = pod
        self.container: Json = pod["spec"]["containers"][0]
        self._namespace = f"/api/v1/namespaces/{pod['metadata']['namespace']}"
        self._folder = host.folder / "pods" / pod["metadata"]["uid"]
        self.account: Path = self._folder / "account"
        self.account.mkdir(parents=True, exist_ok=True)
        (self.account / "namespace").write_text(pod["metadata"]["namespace"])
        self.trust(ca)
        self.renew_token()
        self.env: dict[str, str] = {}
        self.mounts = [self._mount(mount) for mount in self.container.get("volumeMounts", [])]

    def fill_env(self, pod: Json) -> None:
        """The kubelet does this at each start of the container."""
        self.pod = pod
        for variable in self.container.get("env", []):
            self.env[variable["name"]] = self._value(variable)

    @property
    def token(self) -> str:
        return (self.account / "token").read_text()

    def trust(self, ca: Path) -> None:
        replace_file(self.account / "ca.crt", ca.read_bytes())

    def renew_token(self) -> None:
        metadata = self.pod["metadata"]
        bound_to = {"apiVersion": "v1", "kind": "Pod", "name": metadata["name"]}
        spec = {"boundObjectRef": {**bound_to, "uid": metadata["uid"]}, "expirationSeconds": 86400}
        path = f"{self._namespace}/serviceaccounts/{self.pod['spec']['serviceAccountName']}/token"
        token = self._api.request("POST", path, {"spec": spec})["status"]["token"]
        replace_file(self.account / "token", token.encode())

    def _secret(self, name: str) -> dict[str, bytes]:
        data = self._api.get(f"{self._namespace}/secrets/{name}")["data"]
        return {key: base64.b64decode(value) for key, value in data.items()}

    def _value(self, variable: Json) -> str:
        source = variable.get("valueFrom", {})
        if field := source.get("fieldRef"):
            if found := re.fullmatch(r"metadata.annotations\['(.*)'\]", field["fieldPath"]):
                return str(self.pod["metadata"].get("annotations", {}).get(found[1], ""))
            section, name = field["fieldPath"].split(".")
            return str(self.pod[section][name])
        if key := source.get("secretKeyRef"):
            return self._secret(key["name"])[key["key"]].decode()
        if key := source.get("configMapKeyRef"):
            data = self._api.get(f"{self._namespace}/configmaps/{key['name']}")["data"]
            return str(data[key["key"]])
        if source:
            raise NotImplementedError(f"the played kubelet cannot fill {variable}")
        return _expand(variable.get("value", ""), self.env)

    def _mount(self, mount: Json) -> Mount:
        target = re.sub("^/var/run(?=/|$)", "/run", mount["mountPath"])
        volume = next(v for v in self.pod["spec"]["volumes"] if v["name"] == mount["name"])
        source = self._folder / volume["name"]
        if target == ACCOUNT_FOLDER:
            source = self.account
        elif "hostPath" in volume:
            source = self._host.locate(volume["hostPath"]["path"])
            if volume["hostPath"].get("type") == "DirectoryOrCreate":
                source.mkdir(parents=True, exist_ok=True)
        elif "secret" in volume:
            source.mkdir(exist_ok=True)
            for key, content in self._secret(volume["secret"]["secretName"]).items():
                (source / key).write_bytes(content)
        elif "emptyDir" in volume:
            source.mkdir(exist_ok=True)
        else:
            raise NotImplementedError(f"the played kubelet cannot mount {volume}")
        return Mount(str(source / mount.get("subPath", "")), target, not mount.get("readOnly"))


@dataclasses.dataclass
class Runtime:
    """What a node adds to a pod's spec."""

    binary: Path  # It runs on the machine's libraries. A folder is a whole image, unpacked.
    env: dict[str, str]
    address: str  # The node's own, on loopback.
    log: Path


class Container:
    def __init__(
        self, files: PodFiles, host: Host, runtime: Runtime, on_exit: Callable[[], None]
    ) -> None:
        self.files = files
        self.ended_by_lab = False
        self._exited = threading.Event()
        spec = files.container
        command = [*spec.get("command", ["/usr/bin/rota"]), *spec.get("args", [])]
        env = {"PATH": PATH, **_SANITIZERS, **runtime.env, **files.env}
        if "KURED_METRICS_HOST" in env:  # It would override the flag.
            env["KURED_METRICS_HOST"] = runtime.address
        self.address = runtime.address
        self._plan = plan = Plan(
            argv=_on_loopback([_expand(word, files.env) for word in command], runtime.address),
            env=env,
            root=str(host.scratch_root),
            beside=host.pid,
            shares=["pid"] if files.pod["spec"].get("hostPID") else [],
            capabilities=_capabilities(spec),
            extra_uptime=host.extra_uptime,
        )
        if runtime.binary.is_dir():
            plan.add_image(runtime.binary)
            plan.add_runtime_files(host.boot_id_file)
        else:
            # Like the image, it has no shell. kured's has nsenter.
            plan.add_basics(host.boot_id_file)
            plan.borrow("/usr/bin/nsenter")
            plan.links["/usr/bin/kured"] = "rota"
            plan.mounts.append(Mount(str(runtime.binary), "/usr/bin/rota"))
        plan.mounts += sorted(files.mounts, key=lambda mount: mount.target)
        with runtime.log.open("ab") as log:
            self.sandbox = Sandbox(plan, log)

        def await_exit() -> None:
            self.sandbox.wait()
            self._exited.set()
            on_exit()

        threading.Thread(target=await_exit, daemon=True).start()

    @property
    def exit_code(self) -> int | None:
        return self.sandbox.process.returncode

    def stop(self) -> None:
        """SIGTERM, and time to exit: that is when LeakSanitizer looks."""
        self.ended_by_lab = True
        # The kernel drops a signal to a PID 1 that has not reached main yet.
        for _ in range(30):
            self.sandbox.send(signal.SIGTERM)
            if self._exited.wait(1):
                return
        self.sandbox.kill()
        raise AssertionError(f"{self._plan.argv[0]} did not exit on SIGTERM")

    def kill(self) -> None:
        self.ended_by_lab = True
        self.sandbox.kill()

    def spawn(self, argv: Sequence[str], stdout: int, stderr: int) -> Sandbox:
        """As `kubectl exec` does."""
        plan = dataclasses.replace(
            self._plan,
            argv=_on_loopback(argv, self.address),
            beside=self.sandbox.pid,
            shares=["pid", "mnt"],
        )
        return Sandbox(plan, stdout, stderr)
