"""The command reaches its own servers, and none of the test's."""

import http.server
import os
import re
import select
import socket
import sys
import threading

import pytest
from stage import PROGRAMS, needs_root

ENDED = "The command ran to its end."
on_every_system = pytest.mark.parametrize("forbidden", ["nothing", "netns", "namespaces"])

CLIENT = """
    import ast, socket, sys
    for family, kind, address in ast.literal_eval(sys.argv[1]):
        for send in [
            lambda s: (s.connect(address), s.send(b"x")),
            lambda s: s.sendto(b"x", socket.MSG_FASTOPEN, address),
            lambda s: s.sendmsg([b"x"], [], socket.MSG_FASTOPEN, address),
        ]:
            try:
                send(socket.socket(family, kind))
            except OSError:
                pass
    """


@pytest.fixture
def servers(stage):
    made = []
    for kind in socket.SOCK_STREAM, socket.SOCK_DGRAM:
        name = f"{stage.base}/socket-{kind:d}"
        for family, address in [
            (socket.AF_INET, ("127.0.0.1", 0)),
            (socket.AF_UNIX, name),
            (socket.AF_UNIX, "\0" + name),
        ]:
            made.append(socket.socket(family, kind))
            made[-1].bind(address)
            if kind == socket.SOCK_STREAM:
                made[-1].listen()
        os.chmod(name, 0o777)
    yield made
    for server in made:
        server.close()


@on_every_system
@pytest.mark.parametrize("options", [[], ["--allow-writes"], ["--allow-network"]])
def test_servers_outside(stage, servers, options):
    stage.write("a.py", CLIENT)
    targets = repr([(int(s.family), int(s.type), s.getsockname()) for s in servers])
    ran = stage.replay(*options, "--", stage.python, "a.py", targets)
    reached, _, _ = select.select(servers, [], [], 0)
    is_open = options == ["--allow-network"]
    assert reached == (servers if is_open else [])
    assert ENDED in ran.stdout and ("--allow-network" in ran.stdout) != is_open


@on_every_system
def test_a_loopback_of_its_own(stage):
    stage.write(
        "a.py",
        """
        import os, socket
        from socket import AF_INET, AF_UNIX, SOCK_DGRAM, SOCK_STREAM
        os.chdir("a")
        for kind in SOCK_STREAM, SOCK_DGRAM:
            for family, address in [
                (AF_INET, ("", 0)),
                (AF_INET, (socket.gethostname(), 0)),
                (AF_UNIX, f"{kind}".ljust(40, "x")),
                (AF_UNIX, f"\\0{os.getcwd()}{kind}"),
            ]:
                server, client = socket.socket(family, kind), socket.socket(family, kind)
                server.bind(address)
                if family == AF_INET:
                    address = address[0] or "localhost", server.getsockname()[1]
                if kind == SOCK_STREAM:
                    assert client.connect_ex(address) != 0  # as a rank that is early
                    server.listen()
                    client = socket.socket(family, kind)
                    client.connect(address)
                    client.send(b"x")
                    server = server.accept()[0]
                else:
                    client.sendmsg([b"x"], [], 0, address)
                assert server.recv(1) == b"x"
        """,
    )
    ran = stage.replay("--", stage.python, "a.py")
    assert ENDED in ran.stdout and "--allow-network" not in ran.stdout


@on_every_system
def test_other_machines(stage):
    """Two namespaces stand for this machine and another, so no real network is involved."""
    needs_root("unshare", "--net", "ip", "link", "add", "near", "type", "veth")
    stage.write(
        "a.py",
        """
        import socket, sys
        server = socket.create_server(("", 8000))
        socket.create_connection(("10.9.9.1", 8000))  # this machine's own address
        print("reached" if socket.socket().connect_ex(("10.9.9.2", 8001)) == 0 else "cut off")
        sys.stdin.read()
        """,
    )
    for options, expected in ([], []), (["--allow-network"], ["in", "out"]):
        command = stage.replaying(*options, "--", stage.python, "a.py")
        ran = stage.finish(
            ["unshare", "--net", sys.executable, PROGRAMS / "neighbour.py", *command]
        )
        assert re.findall("^traffic: (.*)", ran.stdout, re.MULTILINE) == expected
        assert ENDED in ran.stdout and ("reach 10.9.9.2:8001" in ran.stdout) == (not options)


@pytest.fixture
def service():
    """Stands for a hub and for trackers' servers. It has one model, and notes each request."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            server.requests.append(f"{self.command} {self.path}")
            found = self.path.endswith("/resolve/main/config.json")
            self.send_response(200 if found else 404)
            self.send_header("Content-Length", "2")
            self.send_header("ETag", '"1"')
            self.send_header("X-Repo-Commit", "1" * 40)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(b"{}")

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("options", [[], ["--allow-network", "--allow-writes"]])
def test_trackers_and_uploads_are_off(project, service, options):
    project.write(
        "a.py",
        """
        import huggingface_hub as hub, mlflow, sys, wandb
        with mlflow.start_run():
            mlflow.log_metric("loss", 1)
        mlflow.set_tracking_uri(sys.argv[1])
        mlflow.set_experiment("mine")
        with mlflow.start_run():
            mlflow.log_artifact("a.py")
        wandb.login()
        wandb.init(mode="online").log({"loss": 1})
        name = hub.create_repo("model", exist_ok=True).repo_id
        assert hub.HfApi().upload_folder(repo_id=name, folder_path=".").oid
        hub.upload_file(
            repo_id=name, path_or_fileobj=b"", path_in_repo="f", run_as_future=True
        ).result()
        hub.ModelCard("---\\nlicense: mit\\n---").push_to_hub(name)
        hub.delete_repo(name)
        """,
    )
    exported = dict.fromkeys(["MLFLOW_TRACKING_URI", "WANDB_BASE_URL", "HF_ENDPOINT"], service.url)
    exported |= {"WANDB_MODE": "online", "MLFLOW_RUN_ID": "1" * 32, "HOME": str(project.folder)}
    ran = project.oomlint("replay", *options, "--", project.python, "a.py", service.url, **exported)
    assert ENDED in ran.stdout, ran.stderr
    assert (service.requests, "--allow-network" in ran.stdout) == ([], False)


def test_a_hub_model_is_cached_or_needs_the_network(project, service):
    project.write("a.py", "import huggingface_hub as h\nh.hf_hub_download('a/b', 'config.json')\n")
    exported = {"HF_ENDPOINT": service.url, "HF_HOME": str(project.folder / "cache")}

    def replay(*options):
        return project.oomlint("replay", *options, "--", project.python, "a.py", **exported).stdout

    assert "needs the network, which it gets only with --allow-network" in replay()
    assert ENDED in replay("--allow-network", "--allow-writes")
    cached = replay()
    assert ENDED in cached and "--allow-network" not in cached
