"""A driver of two_nodes.sh. The first node has no CPU to give, so every run is trained on the second."""

import os
from pathlib import Path

import joblib
import ray
from ray.util.joblib import register_ray

import gridworld_sensors as gs

BRIEF = {"steps": 128, "worlds": 4, "evaluation": {"episodes": 2}, "sensors": ["entities", "state"]}


class RayExecutor:
    def submit(self, function, *arguments):
        return ray.remote(function).options(num_cpus=1).remote(*arguments).future()


def swept(name, **options):
    runs = gs.sweep(name, seeds=2, out=Path(name).stem, quiet=True, **BRIEF, **options)
    assert [run.settings["seed"] for run in runs if run.is_finished] == [0, 1]
    assert gs.evaluate(runs[1]) == runs[1].results
    print("swept", name, flush=True)
    return runs


ray.init("192.0.2.1:6379", _node_ip_address="192.0.2.1")
assert not RayExecutor().submit(lambda path: os.path.exists(path), os.path.abspath("sprint.py")).result()

# A script that imports the file beside it, and notes in its `info` whether it can see itself on the disk.
Path("witness.py").write_text("""
import os, sprint
import gridworld_sensors as gs

class Witness(sprint.Sprint):
    def step(self, world):
        return gs.Outcome(reward=super().step(world).reward, info={"on_disk": os.path.exists(__file__)})

gs.register("Witness-v0", Witness, max_episode_steps=10)
""")
far = gs.sweep("witness.py", out="witness", quiet=True, executor=RayExecutor(), **BRIEF)[0]
near = gs.train("witness.py", quiet=True, **BRIEF)
assert [run.results["trained"]["mean/on_disk"] for run in (far, near)] == [0, 1]
assert far.results["trained"]["aim"] == near.results["trained"]["aim"]
assert gs.ModelPolicy(far).record["source"] == {"script": os.path.abspath("witness.py")}
print("swept witness.py", flush=True)

rival = gs.train("skirmish.py", quiet=True, **BRIEF)
swept("skirmish.py", other={"fighter/1": rival}, executor=RayExecutor())

register_ray()
with joblib.parallel_config(backend="ray", ray_remote_args={"num_cpus": 1}):
    swept("orchard.toml", executor=joblib.Parallel(-1))
