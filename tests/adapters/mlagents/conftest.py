import os
import pickle
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import gymnasium as gym
import pytest

from gridworld_sensors import registration
from gridworld_sensors.adapters.mlagents.messages import Message

HERE = Path(__file__).parent
STOCK_PYTHON = HERE.parents[2] / ".venv-mlagents/bin/python"
# The stock server listens on every interface, so it gets a network that has only loopback.
PRIVATE_NETWORK = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture(scope="package")
def arena():
    """The id of the task in arena.py."""
    env_id, _ = registration.resolve(HERE / "arena.py")
    yield env_id
    del gym.registry[env_id]


@pytest.fixture
def silent_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


class StockClient:
    """Calls the methods of stock_client.Client, in its own process."""

    def __init__(self):
        private = subprocess.run(["sh", "-c", '"$@"', "sh", *PRIVATE_NETWORK, "true"]).returncode == 0
        command = [*(PRIVATE_NETWORK if private else []), STOCK_PYTHON, HERE / "stock_client.py"]
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}  # for launch.sh
        pipe = subprocess.PIPE  # `connect` shares the stderr, which closes only when both have exited
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | path)
        with socket.socket() as spare:
            spare.bind(("127.0.0.1", 0))
            self.port = spare.getsockname()[1]

    def kill(self):
        """What the client and `connect` printed, once both have exited."""
        self.process.kill()
        return self.process.communicate(timeout=60)[1].decode()

    def __getattr__(self, method):
        def call(*arguments, **options):
            pickle.dump((method, arguments, options), self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)

        return call


@pytest.fixture
def stock():
    if not STOCK_PYTHON.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the stock client is not in .venv-mlagents")
    client = StockClient()
    yield client
    if client.process.returncode is None:
        print(client.kill())


class Trainer:
    """A server with the stock one's size limit. After the handshake, `script` has the conversation.

    A script is a generator that yields each reply's StepInput, and is sent the StepOutput that follows.
    """

    def __init__(self, script, **setup):
        self.heard = []
        self._replies = self._converse(script, {"protocol_version": "1.5.0", **setup})
        next(self._replies)
        self._failure = None
        self.server = grpc.server(ThreadPoolExecutor(1))
        method = grpc.unary_unary_rpc_method_handler(
            self._answer, Message.FromString, Message.SerializeToString
        )
        service = "communicator_objects.UnityToExternalProto"
        self.server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(service, {"Exchange": method})]
        )
        self.port = self.server.add_insecure_port("127.0.0.1:0")
        self.server.start()

    def _converse(self, script, setup):
        yield
        yield Message(header={"status": 200}, input={"setup": setup})
        reply = next(script)
        while True:
            message = yield Message(header={"status": 200}, input={"step": reply})
            if message.header.status != 200:
                return
            try:
                reply = script.send(message.output.step)
            except StopIteration:
                return

    def _answer(self, message, context):
        self.heard.append(message)
        try:
            return self._replies.send(message)
        except StopIteration:
            pass
        except BaseException as failure:
            self._failure = failure
        return Message(header={"status": 400})

    def finish(self):
        self.server.stop(None).wait()
        if self._failure:
            raise self._failure


@pytest.fixture
def trainer():
    """Starts a Trainer. An assertion that fails in its script fails the test."""
    started = []

    def start(script, **setup):
        started.append(Trainer(script, **setup))
        return started[-1]

    yield start
    for each in started:
        each.finish()
