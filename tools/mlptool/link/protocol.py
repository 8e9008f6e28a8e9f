"""The lines of the serial protocol (docs/internals/protocol.md), without any input or output."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mlptool_trainer.arrays import Array

VERSIONS = (1, 2)  # the second adds requests in pieces
UNASKED = 0  # the tag of the greeting that a board sends when it starts
OUT_OF_ORDER = "order"  # the cause with which a board refuses a part when it has missed an earlier one
NOT_NEXT_LESSON = "lesson"  # and a lesson that does not follow the last one that it learned
UNKNOWN_COMMAND = "command"
EVENTS_CHECKSUM_MASK = 0x7FFF
NO_LABEL = -1
SAMPLE_NUMBERS = 1_000_000  # they start again after so many
PIECE_END = b"+\n"
SHORTEST_PIECE = 16  # bytes, for a board that states a smaller buffer or none

_ZEROS = re.compile(r"(?: 0){2,}")
# Searched for, not matched: noise from a reset may share the line.
_REPLY = re.compile(rb"((mlptool|ok|error) ([0-9A-F]{8}) ([ -)+-~]*))\*([0-9A-F]{8})\r*$")
_GREETING = re.compile(r"(\d+) ([0-9A-F]{8}) (\d+) (\d+) (\d+) (.*)")


@dataclass(frozen=True)
class Request:
    line: bytes
    tag: int  # its checksum, which the reply repeats
    is_last: bool = True  # of its sample, so that its reply has the scores
    is_lesson: bool = False  # then its reply has none
    is_block: bool = False  # then its reply has the count of the events, and their checksum


@dataclass(frozen=True)
class Greeting:
    tag: int
    version: int
    model_hash: int
    inputs: int
    outputs: int
    receive_buffer: int
    board_name: str

    @property
    def takes_pieces(self) -> bool:
        return self.version >= 2


@dataclass(frozen=True)
class Answer:
    tag: int
    microseconds: int
    best: int
    scores: Array


@dataclass(frozen=True)
class Refusal:
    tag: int
    cause: str


Message = Greeting | Answer | Refusal


def request(text: str, is_last: bool = True) -> Request:
    body = text.encode("ascii")
    checksum = zlib.crc32(body)
    return Request(b"%s*%08X\n" % (body, checksum), checksum, is_last)


def hello(number: int) -> Request:
    """The number makes the tag differ from that of any earlier hello."""
    return request(f"hello {number}")


def run(sample: Array) -> Request:
    return request(f"run{_numbers(sample)}")


def parts(number: int, sample: Array, length: int) -> Iterator[Request]:
    """For a board that cannot hold the sample. Its number keeps the board from mixing it with another."""
    for place in range(0, len(sample), length):
        text = f"part {number % SAMPLE_NUMBERS} {place}{_numbers(sample[place : place + length])}"
        yield request(text, is_last=place + length >= len(sample))


def blocks(numbers: Array, length: int) -> Iterator[Request]:
    """A stream for the board to listen to."""
    for place in range(0, len(numbers), length):
        text = f"listen 0 {place}{_numbers(numbers[place : place + length])}"
        yield replace(request(text, is_last=place + length >= len(numbers)), is_block=True)


def events_checksum(rule_hash: int, events: Iterable[tuple[int, int]]) -> int:
    """Each event is the numbers that the stream had taken with its block, and its label."""
    checksum = rule_hash
    for taken, label in events:
        checksum = 31 * (31 * checksum + taken) + label & EVENTS_CHECKSUM_MASK
    return checksum


def teach(number: int, label: int = NO_LABEL) -> Request:
    """The sample that was answered last is the lesson of this number. Number 0 makes the board forget them all."""
    return replace(request(f"teach {number} {label}"), is_lesson=True)


def pieces(line: bytes, receive_buffer: int) -> list[bytes]:
    """Two pieces fit the buffer, so that one is on its way while the board acknowledges the other."""
    text, step = line.removesuffix(b"\n"), max(receive_buffer // 2, SHORTEST_PIECE) - len(PIECE_END)
    *earlier, last = (text[start : start + step] for start in range(0, len(text), step))
    return [*(piece + PIECE_END for piece in earlier), last + b"\n"]


def is_acknowledgement(line: bytes) -> bool:
    return line.rstrip(b"\r") == b"more"


def _numbers(values: Array) -> str:
    return _ZEROS.sub(lambda zeros: f" z{len(zeros[0]) // 2}", " " + " ".join(map(str, values.tolist())))


def parse(line: bytes) -> Message | None:
    """None for a line that is damaged or not of this protocol."""
    match = _REPLY.search(line)
    if not match or zlib.crc32(match[1]) != int(match[5], 16):
        return None
    tag, rest = int(match[3], 16), match[4].decode("ascii")
    if match[2] == b"error":
        return Refusal(tag, rest)
    if match[2] == b"mlptool":
        if not (words := _GREETING.fullmatch(rest)):
            return None
        return Greeting(tag, int(words[1]), int(words[2], 16), int(words[3]), int(words[4]), int(words[5]), words[6])
    try:
        microseconds, best, *scores = map(int, rest.split())
        return Answer(tag, microseconds, best, np.array(scores, dtype=np.int16))
    except (ValueError, OverflowError):
        return None


def resembles_reply(line: bytes) -> bool:
    """True for a reply even after one of its bytes is lost or changed."""
    return bool(re.search(rb"^(ok|error) |\*[0-9A-F]{8}", line))
