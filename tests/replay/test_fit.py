"""`oomlint fit` on whole programs."""

import json
import re
import struct

import pytest

MB = 10**6
TRAINING = """
    import sys, torch
    net = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(4))).cuda()
    optimizer = torch.optim.AdamW(net.parameters())
    for step in range(10**6):
        net(torch.randn(int(sys.argv[1]), 128, 4096, device="cuda")).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        open("weights", "w").write("garbage")
    """
WEIGHTS = 4 * 4 * (4096 * 4096 + 4096)
LOADING = """
    import torch
    class Rows(torch.utils.data.Dataset):
        def __init__(self, count, length):
            self.count, self.length = count, length
        def __len__(self):
            return self.count
        def __getitem__(self, index):
            return torch.zeros(self.length(index), dtype=torch.long)
    def loader(count, length):
        return torch.utils.data.DataLoader(Rows(count, length))
    net = torch.nn.Embedding(10, 10_000).cuda()
    optimizer = torch.optim.SGD(net.parameters())
    kept = []
    def train(batches):
        for tokens in batches:
            net(tokens.cuda()).sum().backward()
            optimizer.step()
    """


def fit(project, *arguments, **environment):
    project.oomlint("fit", "--output-format=json", *arguments, **environment)
    print(project.ran.stderr[-3000:])
    report = json.loads(project.ran.stdout)
    assert project.ran.returncode == {True: 0, False: 1, None: 2}[report["fits"]]
    return report


def fit_program(project, text, *options, arguments=()):
    project.write("a.py", text)
    return fit(project, *(options or ["--gpu=t4"]), "--", project.python, "a.py", *arguments)


def test_a_job_that_fits_has_its_peak_split_and_leaves_no_trace(project):
    report = fit_program(project, TRAINING, "--gpu=t4", "--html=page.html", arguments=["1"])
    assert report["fits"] and report["card"] == {"name": "t4", "usable_bytes": 15636365312}
    split, peak = report["device"]["at_peak"], report["device"]["peak_allocated_bytes"]
    # Two moments, and the square root that a step with foreach takes of the second.
    assert [split[kind] for kind in ("parameters", "gradients", "optimizer")] == [
        WEIGHTS,
        WEIGHTS,
        3 * WEIGHTS,
    ]
    assert sum(split.values()) == peak <= report["device"]["peak_reserved_bytes"]
    assert report["lines"][0]["row"] == project.row_of("a.py", "optimizer.step")
    assert "Fits on t4" in (project.folder / "page.html").read_text()
    assert not (project.folder / "weights").exists()


def test_a_job_far_larger_than_this_machine_names_what_is_refused(project):
    report = fit_program(project, TRAINING, arguments=["100000"])
    assert report["fits"] is False and report["needed_bytes"] > 10**12 and report["room_bytes"] < 0
    assert "100000 × 128 × 4096 float32 (randn) at a.py:5" in report["verdict"]
    assert any("smaller batch" in advice for advice in report["advice"])


def test_the_largest_batch_is_found_in_few_runs(project):
    report = fit_program(project, TRAINING, arguments=["{batch}"])
    runs = dict(re.findall(r"With a batch of (\d+): (\w+)", project.ran.stderr))
    largest = report["largest_batch"]
    assert (runs[str(largest)], runs[str(largest + 1)]) == ("Fits", "Does")
    assert len(runs) <= 5 and largest > 500


@pytest.mark.parametrize("name", ["dense", "checkpointed", "attention", "language", "convolution"])
def test_under_the_rules_of_the_cpu_it_agrees_with_a_real_run(project, name):
    command = [project.python, project.add("five_networks.py").name, name]
    real = int(project.run(*command, "real", OMP_NUM_THREADS="1").stdout)
    report = fit(project, "--gpu=t4", "--", *command, OOMLINT_FIT_CPU_RULES="1")
    peak = max(report["device"]["peak_bytes_by_phase"].values())  # without CUDA's rounding
    print(name, real, peak, peak / real - 1)
    assert peak == pytest.approx(real, rel=0.01)


@pytest.mark.parametrize(("card", "is_fused"), [("t4", False), ("a100-40gb", True)])
def test_attention_in_bfloat16_is_fused_only_on_newer_cards(project, card, is_fused):
    program = """
        import torch
        x = torch.randn(1, 8, 8192, 64, device="cuda", dtype=torch.bfloat16, requires_grad=True)
        torch.nn.functional.scaled_dot_product_attention(x, x, x, dropout_p=0.1).sum().backward()
        """
    peak = fit_program(project, program, f"--gpu={card}")["device"]["peak_allocated_bytes"]
    assert peak < 100 * MB if is_fused else peak > 4 * 8 * 8192**2


def test_the_longest_batch_and_the_evaluation_behind_an_epoch_are_reached(project):
    program = """
    train(loader(10**6, lambda index: 5000 if index == 150 else 100 + index % 7))
    net.eval()
    with torch.no_grad():
        for tokens in loader(10**6, lambda index: 10_000):
            net(tokens.cuda())
    """
    report = fit_program(project, LOADING + program)
    peaks = report["device"]["peak_bytes_by_phase"]
    assert report["fits"] and peaks["train"] > 200 * MB
    assert peaks["eval"] == pytest.approx(400 * MB, rel=0.01)


def test_results_that_an_evaluation_keeps_are_projected_to_its_end(project):
    program = """
    train(loader(3, lambda index: 100))
    net.eval()
    with torch.no_grad():
        for tokens in loader(1000, lambda index: 1000):
            kept.append(net(tokens.cuda()))
    """
    report = fit_program(project, LOADING + program)
    assert report["fits"] is False
    assert report["needed_bytes"] == pytest.approx(1000 * 40 * MB, rel=0.05)


def test_a_large_result_that_goes_to_numpy_takes_no_memory_here(project):
    program = """
    import resource
    train(loader(3, lambda index: 100))
    assert torch.rand(2**30, device="cuda").cpu().numpy().shape == (2**30,)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 2**21  # in kB
    """
    assert fit_program(project, LOADING + program)["fits"] is True


@pytest.mark.parametrize("batch", ["100000", "{batch}"])
def test_no_batch_is_advised_for_a_job_that_a_leak_ends(project, batch):
    program = """
    import sys
    for step in range(10**6):
        train([torch.zeros(1, 1, dtype=torch.long)])
        kept.append(torch.empty(10**6 + int(sys.argv[1]) * 10**4, device="cuda"))
    """
    report = fit_program(project, LOADING + program, arguments=[batch])
    assert not report["fits"] and not report.get("largest_batch")
    assert "it grows by" in report["verdict"]
    assert [advice[:15] for advice in report["advice"]] == ["Stop the growth"]


@pytest.mark.parametrize(("epoch", "fits"), [(10**5, False), (200, None)])
def test_a_leak_says_when_the_card_is_full(project, epoch, fits):
    program = f"""
    net.register_forward_hook(lambda module, inputs, output: kept.append(output.detach()))
    while True:
        train(loader({epoch}, lambda index: 1000))
    """
    report = fit_program(project, LOADING + program)
    assert report["fits"] is fits
    assert report["device"]["growth_bytes_per_step"] == pytest.approx(40 * MB, rel=0.01)
    assert report["steps_until_full"] == pytest.approx(15_500 / 40, rel=0.05)


def test_a_finding_gets_its_bytes_and_the_peak_after_its_fix(project):
    program = """
        import torch
        layers = [torch.nn.Tanh() for _ in range(20)]
        net = torch.nn.Sequential(torch.nn.Linear(1000, 1000), *layers).cuda()
        net.eval()
        for _ in range(10):
            print(net(torch.randn(50_000, 1000, device="cuda")).mean().item())
        """
    report = fit_program(project, program)
    (finding,) = report["findings"]
    assert finding["code"] == "missing-no-grad"
    assert finding["replay"]["bytes_per_iteration"] > 4000 * MB
    assert report["after_fixes"]["device"]["peak_allocated_bytes"] < 700 * MB
    assert any(caveat.startswith("a.py:6: It reads a value") for caveat in report["caveats"])


def test_a_guessed_shape_that_decides_gives_no_verdict(project):
    program = """
        import torch
        table = torch.nn.Parameter(torch.randn(10**6, 1000, device="cuda"))
        chosen = table[table.sum(1) > 0]
        (chosen * chosen).sum().backward()
        """
    report = fit_program(project, program)
    assert report["fits"] is None and "between" in report["verdict"]
    assert any(caveat.startswith("a.py:3: The shape") for caveat in report["caveats"])


def test_weights_come_from_the_header_of_a_checkpoint(project):
    size = 2 * 10**11
    header = json.dumps({"w": {"dtype": "F16", "shape": [10**6, 10**5], "data_offsets": [0, size]}})
    (project.folder / "w.safetensors").write_bytes(struct.pack("<Q", len(header)) + header.encode())
    program = "import safetensors.torch as s; weights = s.load_file('w.safetensors', device='cuda')"
    report = fit_program(project, program)
    assert report["fits"] is False and "while loading" in report["verdict"]
    assert report["device"]["peak_allocated_bytes"] == pytest.approx(size, rel=0.001)


# In copies of the weights. DDP has its buckets, and FSDP an eighth of all but one layer's.
@pytest.mark.parametrize(
    ("wrap", "least", "most"),
    [
        ("net = torch.nn.parallel.DistributedDataParallel(net.cuda(), device_ids=[0])", 6, 6.1),
        ("[fsdp.fully_shard(each) for each in [*net, net]]", 5 / 8, 1),
    ],
    ids=["ddp", "fsdp"],
)
def test_a_distributed_job_runs_as_one_rank(project, wrap, least, most):
    program = f"""
        import torch
        from torch.distributed import fsdp
        torch.distributed.init_process_group("nccl")
        net = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(16)))
        {wrap}
        optimizer = torch.optim.AdamW(net.parameters())
        for step in range(3):
            net(torch.randn(8, 4096, device="cuda")).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
        """
    project.write("a.py", program)
    launcher = [project.python, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    report = fit(project, "--gpu=t4", "--world-size=8", "--", *launcher, "a.py")
    assert least <= report["device"]["peak_allocated_bytes"] / (4 * WEIGHTS) <= most
    assert any("rank 0 of 8" in caveat for caveat in report["caveats"])


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        ("import torch; torch.ones(3, requires_grad=True).sum().backward()", "nothing on the card"),
        ("import torch; torch.ones(3).cuda()", "finished no step"),
        (TRAINING.replace('open("weights"', 'open("no/weights"'), "ended early, after 1 step"),
        ("import jax; jax.grad(print)('trained')", "uses JAX"),
    ],
    ids=["host", "no-step", "crash", "jax"],
)
def test_a_run_that_shows_too_little_does_not_fit(project, program, reason):
    project.write("jax.py", "grad = value_and_grad = lambda function: function")
    report = fit_program(project, program, arguments=["1"])
    assert report["fits"] is None and reason in report["verdict"]
    assert "trained" not in project.ran.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--gpu=t5"], "one of t4, l4"), ([], "--gpu-memory"), (["--gpu=t4", "-o", "a.py"], "source")],
)
def test_bad_options_are_refused_before_anything_runs(project, options, message):
    ran = project.oomlint("fit", *options, "--", "echo", "ran")
    assert ran.returncode == 2 and message in ran.stderr and "ran" not in ran.stderr.split()
