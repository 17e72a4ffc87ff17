"""GPUs, stated in the pool or shown by a stand-in for nvidia-smi."""

import collections
import json

import pytest

from harness import WAIT, most_at_once, until

pytestmark = pytest.mark.in_place

CARDS = """0, GPU-aaaa-0, 8192, 00000000:3B:00.0, [N/A], NVIDIA GeForce RTX 3070
1, GPU-bbbb-1, 16384, 00000000:5E:00.0, Disabled, Tesla V100-PCIE-16GB"""
HOLD = f"echo $CUDA_VISIBLE_DEVICES >> held; {WAIT}"


def install_smi(winnow, script=None, cards=CARDS, listing=""):
    (winnow.outside / "apps").touch()
    tool = winnow.outside / "bin" / "nvidia-smi"
    tool.write_text(
        "#!/bin/sh\n"
        + (
            script
            or f"""case $1 in
--query-gpu=index,uuid,memory.total,pci.bus_id,mig.mode.current,name) echo '{cards}';;
--query-gpu=uuid,memory.used,utilization.gpu)
  echo GPU-aaaa-0, $([ -s {winnow.outside}/apps ] && echo 900, 80 || echo 0, 0)
  echo GPU-bbbb-1, 0, 0;;
--query-compute-apps=gpu_uuid,pid,used_memory) cat {winnow.outside}/apps;;
-L) echo '{listing}';;
*) exit 2;;
esac"""
        )
    )
    tool.chmod(0o755)


def test_large_trials_run_one_after_another(winnow):
    winnow.sweep(
        f"flock -n node {WAIT}",
        """params.x = { min = 1, max = 5 }
resources = { cpus = 60, gpus = 3 }
[[pool]]
cpus = 64
gpus = [{ id = 0, model = "A100" }, { id = 1, model = "A100" }, { id = 2, model = "V100" }]""",
    )
    assert (
        "needs 4 GPUs, but local has 3" in winnow("run", "sweep.toml", "--gpus", 4, code=2).stderr
    )
    with winnow.gate():
        run = winnow.start("run", "sweep.toml")
        status = winnow.status_when(lambda s: s["nodes"] and s["nodes"][0]["trials"])
        assert status["waiting"][0]["needs"] == {"cpus": 60, "gpus": 3}
        assert "needs 3 GPUs; local has 0 of 3 free (held by trial 1)" in winnow("status").stdout
    run.finish()
    assert winnow.rows("select outcome, gpus from attempts") == [("completed", "[0,1,2]")] * 5
    assert most_at_once(winnow) == 1


def test_cards_of_two_sizes_take_two_and_four_trials(winnow):
    install_smi(winnow)
    with winnow.gate():
        run = winnow.start(
            "run",
            "-j",
            99,
            "-p",
            "x=1..30",
            "--set",
            "resources.gpu_memory=4GiB",
            "--",
            f"echo $CUDA_VISIBLE_DEVICES $WINNOW_GPU_FRACTION >> held; {WAIT}",
        )
        until(lambda: len(winnow.lines("held")) == 6)
    run.finish()
    assert collections.Counter(winnow.lines("held")[:6]) == {"0 0.5": 2, "1 0.25": 4}
    assert [most_at_once(winnow, f"gpus = '[{card}]'") for card in (0, 1)] == [2, 4]


def test_gpu_model_picks_cards(winnow):
    install_smi(winnow)
    winnow(
        "run",
        "-p",
        "x=1..4",
        "--gpus",
        1,
        "--set",
        "resources.gpu_model=v100",
        "--",
        "echo $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER >> held",
    )
    assert winnow.lines("held") == ["1 PCI_BUS_ID"] * 4


def test_two_sweeps_never_hold_one_device(winnow):
    install_smi(winnow)
    runs = [
        winnow.start(
            "run",
            "--dir",
            name,
            "-j",
            9,
            "--gpus",
            1,
            "-p",
            "x=1..40",
            "--",
            "flock -n gpu-$CUDA_VISIBLE_DEVICES sleep 0.01",
            env={"CUDA_VISIBLE_DEVICES": visible},
        )
        for name, visible in [("a", "0,1"), ("b", "1,0")]
    ]
    for run, name in zip(runs, "ab"):
        run.finish()
        assert winnow.column("select state from trials", name) == ["completed"] * 40


def test_a_device_is_the_same_by_index_and_by_uuid(winnow):
    install_smi(winnow)
    with winnow.gate():
        first = winnow.start(
            "run", "--dir", "a", "--gpus", 1, "--", HOLD, env={"CUDA_VISIBLE_DEVICES": "1"}
        )
        until(lambda: winnow.lines("held"))
        second = winnow.start(
            "run", "--dir", "b", "--gpus", 1, "--", HOLD, env={"CUDA_VISIBLE_DEVICES": "GPU-bbbb"}
        )
        second.expect("GPU GPU-bbbb is in use by another sweep")
    first.finish()
    assert second.finish().count("waiting:") == 1
    assert winnow.lines("held") == ["1", "GPU-bbbb"]


def test_a_busy_gpu_is_skipped_and_taken_when_it_frees(winnow):
    install_smi(winnow)
    (winnow.outside / "apps").write_text("GPU-aaaa-0, 4242, 900\n")
    with winnow.gate():
        run = winnow.start("run", "-j", 9, "--gpus", 1, "-p", "x=1..3", "--", HOLD)
        run.expect("skipping GPU 0 of local while process 4242 uses it")
        until(lambda: winnow.lines("held") == ["1"])
        assert winnow.column("select count(*) from trials") == [1]
        (winnow.outside / "apps").write_text("")
        until(lambda: winnow.lines("held") == ["1", "0"])
    run.finish()


def test_a_listed_gpu_is_used_even_if_busy(winnow):
    install_smi(winnow)
    (winnow.outside / "apps").write_text("GPU-aaaa-0, 4242, 900\n")
    winnow("run", "--gpus", 1, "--set", "pool.gpus=[0]", "--", HOLD)
    assert winnow.lines("held") == ["0"]


def test_mig_instances_stand_in_for_their_card(winnow):
    install_smi(
        winnow,
        cards="0, GPU-aaaa, 40960, 00000000:3B:00.0, Enabled, NVIDIA A100",
        listing="GPU 0: NVIDIA A100 (UUID: GPU-aaaa)\n"
        "  MIG 3g.20gb     Device  0: (UUID: MIG-1111)\n"
        "  MIG 1g.5gb      Device  1: (UUID: MIG-2222)",
    )
    gpus = winnow.json("nodes", "--json")["nodes"][0]["gpus"]
    assert [gpu["id"] for gpu in gpus] == ["MIG-1111", "MIG-2222"]
    winnow("run", "--gpus", 1, "--", HOLD, env={"CUDA_VISIBLE_DEVICES": "MIG-2222"})
    assert json.loads(winnow.column("select gpus from attempts")[0]) == winnow.lines("held")
    assert winnow.lines("held") == ["MIG-2222"]


def test_a_trial_gets_a_gpu_unless_it_is_told_otherwise(winnow):
    install_smi(winnow)
    assert "warning" not in winnow("run", "--", HOLD).stderr
    winnow("run", "--dir", "b", "--gpus", 0, "--", HOLD)
    winnow("run", "--dir", "c", "--set", "env.CUDA_VISIBLE_DEVICES='0,1'", "--", HOLD)
    assert winnow.lines("held") == ["1", "", "0,1"]
    assert '"auto"' in winnow("run", "--dir", "d", "--gpus", "all", "--", HOLD, code=2).stderr


@pytest.mark.parametrize(
    "script, message",
    [
        ("echo Failed to initialize NVML; exit 9", "Failed to initialize NVML"),
        ("trap '' TERM; sleep 1000", "gave no answer"),
    ],
)
def test_a_broken_nvidia_smi_is_a_message(winnow, script, message):
    assert "nvidia-smi is not on PATH" in winnow("run", "--gpus", 1, "--", "true", code=2).stderr
    install_smi(winnow, script)
    assert message in winnow("run", "--", "true").stderr
    assert winnow.processes() == {}
