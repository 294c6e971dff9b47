"""The gRPC connection to a trainer. The trainer is the server: we call, and its reply is the next command."""

import contextlib
from importlib.metadata import version

import grpc
from google.protobuf.message import DecodeError

from gridworld_sensors import validation
from gridworld_sensors.adapters.mlagents.messages import GO_ON, MESSAGE_LIMIT, STOP, Command, Message

PROTOCOL_VERSION = "1.5.0"

_METHOD = "/communicator_objects.UnityToExternalProto/Exchange"
_OPTIONS = {
    "grpc.enable_http_proxy": 0,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 500,
}
_FAREWELL_SECONDS = 1.0
_GONE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.UNKNOWN)
# A trainer that closes in good order may cut the call before its last reply is out. Its server then says so,
# where the socket of one that dies just closes.
_ORDERLY = ("cancel", "shutdown")


class TrainerStopped(ConnectionError):
    """The trainer said stop, or shut its server down."""


class Connection:
    """Shakes hands with the trainer at `host` and `port`, which has `wait` seconds to appear.

    `seed` and `areas` are the trainer's `--seed` and `--num-areas`, and `release` is its version.
    """

    def __init__(self, host: str, port: int, wait: float) -> None:
        self.address = address(host, port)
        self._channel = grpc.insecure_channel(f"dns:///{self.address}", list(_OPTIONS.items()))
        self._call = self._channel.unary_unary(_METHOD)
        self._trainer_waits = False
        try:
            setup = self._greet(validation.positive("wait", wait))
        except BaseException:
            self.close()
            raise
        self.seed: int = setup.seed % 2**32
        self.release: str = setup.package_version
        self.areas: int = max(setup.areas, 1)

    def exchange(self, message: Message) -> Message:
        """Send one message and return the trainer's next command, however long it trains in between."""
        return self._send(message).input.step

    def close(self, farewell: bool = True) -> None:
        """A `farewell` stops a trainer that still waits for us, or it would wait out its timeout."""
        if self._trainer_waits and farewell:
            self._trainer_waits = False
            with contextlib.suppress(grpc.RpcError):
                self._call(Message(header={"status": STOP}).SerializeToString(), timeout=_FAREWELL_SECONDS)
        self._channel.close()

    def _greet(self, wait: float) -> Message:
        greeting = Message()
        setup = greeting.output.setup
        setup.name, setup.package_version = "gridworld-sensors", version("gridworld-sensors")
        setup.protocol_version = PROTOCOL_VERSION
        for capability in setup.capabilities.DESCRIPTOR.fields:
            setattr(setup.capabilities, capability.name, True)
        theirs = self._send(greeting, wait).input.setup
        if theirs.protocol_version.split(".")[0] != PROTOCOL_VERSION.split(".")[0]:
            raise ConnectionError(
                f"the trainer at {self.address} speaks protocol {theirs.protocol_version!r}, "
                f"and we speak {PROTOCOL_VERSION}. Use mlagents 1.1.0."
            )
        return theirs

    def _send(self, message: Message, wait: float | None = None) -> Message:
        message.header.status = GO_ON
        data = message.SerializeToString()
        if len(data) > MESSAGE_LIMIT:
            raise ValueError(
                f"a message of {len(data):,} bytes would pass the trainer's limit of 4 MiB: "
                "reduce --worlds, or use fewer or smaller sensors"
            )
        try:
            reply = Message.FromString(self._call(data, timeout=wait, wait_for_ready=wait is not None))
        except grpc.RpcError as error:
            self._trainer_waits = False
            raise self._explain(error, wait) from None
        except DecodeError:
            raise ConnectionError(f"the reply from {self.address} is not an ML-Agents message") from None
        self._trainer_waits = reply.header.status == GO_ON and reply.input.step.command != Command.QUIT
        if not self._trainer_waits:
            raise TrainerStopped("The trainer has stopped.")
        return reply

    def _explain(self, error: grpc.RpcError, wait: float | None) -> OSError:
        if wait is not None and error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return TimeoutError(
                f"no trainer answered at {self.address} within {wait:g} s. Start mlagents-learn first; "
                "without --env it listens on port 5004, whatever its --base-port."
            )
        if error.code() in _GONE:
            if any(word in str(error.details()).lower() for word in _ORDERLY):
                return TrainerStopped("The trainer has stopped.")
            return ConnectionError(
                f"the trainer at {self.address} has died: its connection closed with no goodbye"
            )
        return ConnectionError(f"the server at {self.address} refused our call: {error.details()}")


def address(host: str, port: int) -> str:
    validation.whole("port", port, 65_535)
    return f"[{host}]:{port}" if ":" in validation.text("host", host) else f"{host}:{port}"
