"""The command changes files as it likes, and none of it lasts. `Stage.replay` checks the second."""

import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from stage import ORDINARY_USER, OTHER_GROUP, PROGRAMS, needs_root, seed, wait_until

ENDED = "The command ran to its end."
on_every_system = pytest.mark.parametrize(
    "forbidden", ["nothing", "netns", "mount_setattr", "namespaces"]
)


def with_mounts(setup, command):
    """The mounts exist for this command only."""
    needs_root("unshare", "--mount", "true")
    return ["unshare", "--mount", "sh", "-ec", f'{setup}; cd "$PWD"; exec "$@"', "sh", *command]


def printed(ran):
    """What the command printed, without replay's first line."""
    return ran.stderr.splitlines()[1:]


def test_both_routes_are_taken(stage):
    if stage.run(
        "unshare", "--map-root-user", "--mount-proc", "--pid", "--fork", "true"
    ).returncode:
        pytest.skip("this system forbids user namespaces")
    ran = stage.replay("--", "findmnt", "--noheadings", "--output=source", "--target", ".")
    assert (printed(ran) == ["oomlint"]) == (stage.forbidden == "nothing")


@pytest.mark.parametrize("number", range(int(os.environ.get("SHUFFLES", "4"))))
def test_the_command_sees_what_it_would_without_replay(stage, number):
    script = shutil.copy(PROGRAMS / "shuffle_files.py", stage.base)
    if number % 2:
        stage.hand_over(stage.data, stage.project / "a", group=OTHER_GROUP)
    command = [stage.python, script, str(number), "400", *stage.folders]
    replayed = stage.replay("--", "env", "-u", "PYTHONPATH", *command)
    assert printed(replayed) == stage.run(*command).stdout.splitlines()
    assert ENDED in replayed.stdout


@on_every_system
def test_a_static_program_with_threads(stage):
    command = [stage.tools / "vandal", stage.data]
    assert printed(stage.replay("--", *command)) == ["all done"]
    assert stage.finish(stage.replaying("--allow-writes", "--", *command)).returncode == 2
    assert (stage.data / "f").read_text() == "new"


def test_ranks_workers_and_checkpoints(stage):
    python = stage.usable(os.environ["TORCH_PYTHON"]) or pytest.skip("this user has no PyTorch")
    stage.add("checkpoints.py")
    launcher = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    ran = stage.replay("--", python, *launcher, "checkpoints.py", stage.data)
    assert "enough evidence" in ran.stdout and "1 confirmed" in ran.stdout
    assert "Traceback" not in ran.stderr and "--allow" not in ran.stdout
    assert stage.processes() == []


@pytest.fixture(scope="session")
def earlier_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    command = [os.environ["TORCH_PYTHON"], PROGRAMS / "frameworks.py", "1"]
    variables = {"HOME": str(folder), "USER": "someone", "HF_HUB_OFFLINE": "1"}
    subprocess.run(command, cwd=folder, env=variables, check=True)
    return folder / "out"


def test_frameworks_resume_and_rotate_their_checkpoints(stage, earlier_run):
    python = stage.usable(os.environ["TORCH_PYTHON"]) or pytest.skip("this user has no PyTorch")
    stage.add("frameworks.py")
    stage.hand_over(shutil.copytree(earlier_run, stage.project / "out"))
    ran = stage.replay("--", python, "frameworks.py", "2")
    assert ENDED in ran.stdout and "--allow" not in ran.stdout
    assert "Traceback" not in ran.stderr


def test_devices_shared_memory_and_new_programs(stage):
    shared = f"/dev/shm/{stage.base.name}"
    stage.write(
        "a.py",
        f"""
        import multiprocessing, os, pty, subprocess, sys, tempfile, venv
        from multiprocessing import shared_memory
        with open("{shared}", "r+") as file:
            assert file.read() == "kept"
            file.write("more")
        os.remove("{shared}")
        block = shared_memory.SharedMemory("{stage.base.name}-new", create=True, size=9)
        with multiprocessing.get_context("fork").Manager() as manager, multiprocessing.Lock():
            manager.list().append(1)
        master, terminal = pty.openpty()
        os.write(os.open(os.ttyname(terminal), os.O_WRONLY), b"x")
        assert os.read(master, 1) == b"x"
        print(1, file=open("/dev/null", "w"))
        print("name", file=open("/proc/thread-self/comm", "w"), end="", flush=True)
        tempfile.TemporaryFile(dir=".").write(b"x")
        os.chdir(os.environ["HOME"])
        os.rename("a", "tools")
        venv.create("tools/env", symlinks=True)
        with open("tools/run", "w") as file:
            file.write("#!tools/env/bin/python\\nimport sys; print(sys.argv)")
        os.chmod("tools/run", 0o700)
        assert subprocess.check_output(["tools/run", "1"]) == b"['tools/run', '1']\\n"
        """,
    )
    stage.run("sh", "-c", f"printf kept > {shared}")
    try:
        assert ENDED in stage.replay("--", stage.python, "a.py").stdout
        with open(shared) as file:
            assert file.read() == "kept"
        assert not os.path.exists(f"{shared}-new")
    finally:
        os.remove(shared)


def test_a_gpus_device_files(stage):
    """The zero device stands in for the driver's: it can be opened, written and mapped."""
    needs_root("unshare", "--mount", "sh", "-ec", "mount -t tmpfs test /dev; mknod /dev/z c 1 5")
    devices = "/dev/nvidia0 /dev/nvidia-uvm /dev/nvidia-caps/nvidia-cap1"
    setup = f"""
        mount -t tmpfs -o mode=755 test /dev; mkdir /dev/nvidia-caps; mknod -m 666 /dev/null c 1 3
        for each in {devices}; do mknod -m 666 $each c 1 5; done"""
    stage.write(
        "a.py",
        """
        import mmap, os, sys
        for name in sys.argv[1:]:
            device = os.open(name, os.O_RDWR)
            assert os.fstat(device).st_rdev == os.makedev(1, 5) and os.write(device, b"x") == 1
            mmap.mmap(device, 4096)[0] = 1
        """,
    )
    command = stage.replaying("--", stage.python, "a.py", *devices.split())
    assert ENDED in stage.finish(with_mounts(setup, command)).stdout


@pytest.mark.parametrize("user", ["root"], indirect=True)
def test_a_containers_root_on_another_users_files(stage):
    subprocess.run(["chown", "-R", f"{ORDINARY_USER}:{OTHER_GROUP}", stage.data], check=True)
    (stage.data / "b").chmod(0o700)
    script = f"cd {stage.data}; mv a z; echo new >z/f; rm -r c; cat z/f b/f"
    container = ["setpriv", "--bounding-set=-sys_admin,-sys_ptrace,-net_admin,-dac_read_search"]
    before = stage.snapshot()
    ran = stage.finish([*container, *stage.replaying("--", "sh", "-ec", script)])
    assert printed(ran) == ["new", "three weeks of work at depth 1"]
    assert stage.snapshot() == before


def test_a_scratch_folder_that_cannot_hold_an_overlay(stage):
    """As in a container, where every folder is on an overlay already."""
    setup = f"""
        mount -t tmpfs test {stage.data}; cd {stage.data}
        for top in /tmp {stage.base.parent}; do
          mkdir -p -m 1777 .$top/upper .$top/work
          mount -t overlay -o lowerdir=$top,upperdir=.$top/upper,workdir=.$top/work test $top
        done; cd "$OLDPWD"
        """.rstrip()
    command = stage.replaying("--", "sh", "-ec", "mv a z; echo new >z/f; cat z/f; rm -r b")
    ran = stage.finish(with_mounts(setup, ["sh", "-c", '"$@"; cat a/f b/f; ls', "sh", *command]))
    assert printed(ran) == ["new"]
    assert ran.stdout.endswith("three weeks of work at depth 1" * 2 + "a\nb\nc\nf\ng\nlink\n")


def test_named_pipes(stage):
    """Only one that the command line names leads outside."""
    stage.run("mkfifo", "inner", "../tmp/outer")
    outer = stage.temporary / "outer"
    reader = os.open(outer, os.O_RDONLY | os.O_NONBLOCK)
    script = 'echo through >inner & cat inner >"$0"'
    stage.replay("--", "timeout", "60", "sh", "-c", script, outer)
    assert os.read(reader, 99) == b"through\n"
    os.close(reader)


def test_the_users_own_limits_still_hold(stage):
    if stage.user == 0:
        pytest.skip("root has none")
    (stage.data / "f").chmod(0o444)
    (stage.data / "a").chmod(0o555)
    command = ["sh", "-c", f"cd {stage.data}; mv b d; echo >f; touch a/new; rm a/f; mkdir /new"]
    assert printed(stage.replay("--", *command)) == stage.run(*command).stderr.splitlines()
    (stage.data / "a").chmod(0o755)


def test_inherited_descriptors_lead_to_no_file(stage):
    log = stage.base / "log"
    log.write_text("earlier\n")
    stage.hand_over(log)
    script = "cat; echo >/dev/stdin; echo >&$0; echo later >/dev/stderr"
    with (
        log.open("a") as errors,
        (stage.data / "f").open() as given,
        (stage.data / "g").open("a") as extra,
    ):
        number = extra.fileno()
        ran = stage.replay(
            "--", "bash", "-ec", script, str(number), stdin=given, stderr=errors, pass_fds=[number]
        )
    assert ENDED in ran.stdout
    assert re.fullmatch("earlier\nReplaying.*\nthree weeks.*later\n", log.read_text())


def test_emptying_the_temporary_folder_loses_no_measurement(stage):
    stage.write(
        "a.py",
        """
        import os, shutil
        shutil.rmtree(os.environ["TMPDIR"])
        os.mkdir(os.environ["TMPDIR"])
        while True:
            bytes(500_000)
        """,
    )
    stage.base.chmod(0o777)
    assert stage.replay("--", stage.python, "a.py").returncode == 0


def test_each_run_starts_from_the_users_files(stage):
    python = stage.usable(os.environ["TORCH_PYTHON"]) or pytest.skip("this user has no PyTorch")
    stage.write(
        "a.py",
        """
        import os, torch
        os.remove("f")
        net, total = torch.nn.Linear(64, 64), 0
        for step in range(99):
            loss = net(torch.ones(64)).sum()
            loss.backward()
            total += loss
        """,
    )
    report = stage.base / "report"
    report.touch()
    stage.hand_over(report)
    stage.base.chmod(0o777)
    stage.replay("--verify-fixes", "-o", report, "--", python, "a.py")
    assert "after the fixes, refuted" in report.read_text()


def test_a_place_without_a_copy_is_named(stage):
    needs_root()
    folder = "/dev/pts"
    setup = f"mount -t tmpfs -o mode=777 test {folder}"
    command = stage.replaying("--", "mkdir", f"{folder}/new")
    ran = stage.finish(with_mounts(setup, command))
    assert re.search(f"change {folder}/new.*read-only.*--allow-writes", ran.stdout)


def test_mounts_inside_the_project(stage):
    (stage.project / "ro").mkdir()
    setup = f"""
        mount --bind {stage.data}/a a/b; mount --bind {stage.data}/f g
        mount --bind -o ro {stage.data}/b ro"""
    script = """
        echo 1 >f; echo 2 >g; echo 3 >a/b/f; echo 4 >a/new; mv b moved; mv c/f a/g; rm -r c
        mv a/b/a a/b/z; cat f g a/b/f a/new; ls . a a/b moved; touch ro/f || echo refused"""
    before = stage.snapshot()
    ran = stage.finish(with_mounts(setup, stage.replaying("--", "sh", "-ec", script)))
    assert stage.snapshot() == before
    plain = stage.finish(with_mounts(setup, stage.as_user("sh", "-ec", f"exec 2>&1; {script}")))
    assert printed(ran) == plain.stdout.splitlines()
    assert "refused" in plain.stdout and "--allow-writes" not in ran.stdout


def test_large_writes_stay_out_of_memory(stage):
    setup = "mount -t tmpfs -o size=1m,mode=777 test $TMPDIR"
    command = stage.replaying("--", "sh", "-ec", "head -c 20M /dev/zero | tee big >$TMPDIR/big")
    assert ENDED in stage.finish(with_mounts(setup, command)).stdout


def test_it_stops_before_the_disk_is_full(stage):
    disk = stage.base / "disk"
    needs_root("sh", "-ec", f"truncate -s 64M {disk}; mkfs.ext4 -q {disk}; losetup --find")
    setup = f"mount -o loop {disk} $TMPDIR; chmod 777 $TMPDIR"
    script = "while head -c 1M /dev/zero >>big; do sleep 0.01; done"
    ran = stage.finish(with_mounts(setup, stage.replaying("--", "sh", "-c", script)))
    assert (ran.returncode, "set TMPDIR" in ran.stdout) == (2, True)


def test_a_large_folder_is_not_copied(stage):
    seed(stage.project / "dataset")
    (stage.project / "dataset/f").write_bytes(bytes(20_000_000))
    stage.hand_over(stage.project)
    process = start_and_hold(stage, "mv dataset old; echo >old/new; cmp old/f old/f")
    # It fails on an overlay's empty work folder, which only root can read, but gives the sum.
    used = subprocess.run(["du", "-sk", stage.temporary], capture_output=True, text=True).stdout
    process.terminate()
    process.communicate()
    assert int(used.split()[0]) < 10_000


def start_and_hold(stage, script, *options):
    script += "; setsid sleep 600 & echo ready; sleep 600"
    command = stage.replaying(*options, "--", "sh", "-ec", script)
    process = stage.start(command, start_new_session=True)
    assert "ready\n" in iter(process.stderr.readline, "")
    return process


HAVOC = "rm -r b; mv a z; echo >f; echo >~/f; mkdir -p q/r; chmod 0 q/r q; echo >/dev/shm/$$.held"


@pytest.mark.parametrize(
    "kill, number",
    [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL), (os.killpg, signal.SIGINT)],
)
def test_nothing_outlasts_a_kill(stage, kill, number):
    before = stage.snapshot()
    process = start_and_hold(stage, HAVOC)
    (scratch,) = os.listdir(stage.temporary)
    kill(process.pid, number)
    output, _ = process.communicate()
    wait_until(lambda: not stage.processes())
    assert stage.snapshot() == before
    assert not os.path.exists(f"/dev/shm/{scratch}")
    if number == signal.SIGINT:
        assert (process.returncode, "was interrupted" in output) == (2, True)


@pytest.mark.parametrize("forbidden", ["nothing"])
def test_no_process_outlasts_a_kill_without_protections(stage):
    process = start_and_hold(stage, "true", "--allow-writes", "--allow-network")
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    wait_until(lambda: not stage.processes())
    assert os.listdir(stage.temporary) == []


def test_the_next_run_removes_only_what_is_abandoned(stage):
    before = stage.snapshot()
    process = start_and_hold(stage, HAVOC)
    assert ENDED in stage.replay("--", "true").stdout
    everyone = stage.processes()
    for number in signal.SIGSTOP, signal.SIGKILL:
        subprocess.run(["sh", "-c", shlex.join(["kill", f"-{number:d}", *map(str, everyone)])])
    process.communicate()
    wait_until(lambda: not stage.processes())
    assert os.listdir(stage.temporary)
    stage.finish(stage.replaying("--", "true"))
    assert stage.snapshot() == before


@pytest.mark.parametrize("forbidden", ["namespaces,landlock", "namespaces,ptrace"])
def test_without_a_route_nothing_runs(stage):
    command = ["--", "sh", "-c", "echo started; echo new >f"]
    for options in [], ["--allow-network"]:
        ran = stage.replay(*options, *command)
        assert (ran.returncode, "--allow-writes" in ran.stderr) == (2, True)
        assert "started" not in ran.stderr
    ran = stage.finish(stage.replaying("--allow-writes", *command))
    if "ptrace" in stage.forbidden:
        assert "started" not in ran.stderr and "add --allow-network" in ran.stderr
        stage.finish(stage.replaying("--allow-writes", "--allow-network", *command))
    assert (stage.project / "f").read_text() == "new\n"


@pytest.mark.parametrize("forbidden", ["ptrace"])
def test_overlays_protect_without_the_tracer(stage):
    ran = stage.replay("--", "sh", "-ec", "rm -r b; echo new | tee f ~/f; false")
    assert printed(ran) == ["new"]
    assert "does not allow ptrace" in ran.stdout and "read-only." not in ran.stdout


@pytest.mark.parametrize("forbidden", ["ptrace"])
def test_without_the_tracer_a_read_only_place_is_named_too(stage):
    # A folder with a mount in it gets no overlay.
    command = stage.replaying("--", "touch", "new")
    ran = stage.finish(with_mounts("mount -t tmpfs test a", command))
    assert re.search(f"may have tried to change .*{re.escape(str(stage.project))}", ran.stdout)
    assert not (stage.project / "new").exists()
