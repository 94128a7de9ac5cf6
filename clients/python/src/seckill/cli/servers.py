"""Finds every server behind one URL: a primary and its replicas, what a Sentinel watches, or a cluster."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlsplit

import redis
from redis.connection import parse_url
from redis.crc import key_slot

from .._results import decode
from .node import Node, NodeProblem, as_text_map, parts
from .problems import Problem

T = TypeVar("T")

# Short enough that a scrape still ends within Prometheus's default 10 s when a server is frozen.
_TIMEOUT_SECONDS = 4
_ALL_SLOTS = range(16384)


@dataclass
class Member:
    node: Node
    is_primary: bool
    primary: Node | None = None
    """Whom a replica follows."""
    slots: list[range] = field(default_factory=list)
    info: dict[str, str] = field(default_factory=dict)
    problem: NodeProblem | None = None
    """Why `info` is empty."""

    @property
    def has_module(self) -> bool:
        return "module:seckill" in self.info

    def number(self, name: str, default: int = 0) -> int:
        return int(self.info.get(name, default))

    def require_module(self) -> None:
        if self.problem:
            raise self.problem
        if not self.has_module:
            raise Problem(f"{self.node.name} does not have the seckill module: add `loadmodule` to its redis.conf")


@dataclass
class Layout:
    members: list[Member]
    sentinel: Node | None = None
    service: dict[str, str] = field(default_factory=dict)
    """What the Sentinel says of the primary."""

    @property
    def primaries(self) -> list[Member]:
        return [member for member in self.members if member.slots]

    def owner(self, key: bytes) -> Member | None:
        slot = key_slot(key)
        return next((member for member in self.members if any(slot in run for run in member.slots)), None)

    def require_module(self) -> None:
        """Fails unless at least one server is up and has the module."""
        if not any(member.has_module for member in self.members):
            self.members[0].require_module()


def each(work: Callable[[Member], T], members: Iterable[Member]) -> list[T]:
    """Works on all at once, so that several dead servers cost one timeout."""
    with ThreadPoolExecutor(32) as pool:
        return list(pool.map(work, members))


class Servers:
    def __init__(self, url: str, service: str | None, sentinel_password: str | None) -> None:
        self._options = _read_url(url)
        self._service = service
        self._nodes: dict[tuple[str, int], Node] = {}
        # A Sentinel has no databases. With a user name, one that has no password accepts any.
        self._entry_options = self._options | {"db": 0}
        if sentinel_password:
            self._entry_options |= {"username": "default", "password": sentinel_password}
        self._given = Node(self._options)
        self._entries = [Node(self._entry_options)]

    def survey(self) -> Layout:
        """Finds the servers as they are now, and reads each one's INFO."""
        entry, info = self._enter()
        mode = info.get("redis_mode") or info.get("server_mode")
        if mode == "sentinel":
            layout = self._from_sentinel(entry)
        elif mode == "cluster":
            layout = Layout(self._from_cluster(entry))
        else:
            layout = Layout(self._from_replication(info))
        each(_read_info, layout.members)
        if mode != "cluster":
            self._add_replicas(layout.members)
        layout.members.sort(key=lambda member: (not member.is_primary, member.node.name))
        return layout

    def _enter(self) -> tuple[Node, dict[str, str]]:
        """Asks whichever Sentinel or cluster node answered last, and then the others."""
        problems = []
        for entry in list(self._entries):
            try:
                return entry, entry.info()
            except NodeProblem as problem:
                problems.append(problem)
                self._entries.append(self._entries.pop(0))
        raise problems[0]

    def _remember(self, entry: Node, peers: Iterable[tuple[str, int]]) -> None:
        known = {(node.options.get("host"), node.options.get("port")): node for node in self._entries}
        others = (known.get(peer) or Node(_moved(self._entry_options, *peer)) for peer in peers)
        self._entries = list(dict.fromkeys([entry, *others]))

    def _node(self, host: str, port: str | int) -> Node:
        address = host, int(port)
        if address not in self._nodes:
            self._nodes[address] = Node(_moved(self._options, *address))
        return self._nodes[address]

    def _from_sentinel(self, sentinel: Node) -> Layout:
        services = {it["name"]: it for it in map(as_text_map, sentinel.call("SENTINEL", "MASTERS"))}
        name = self._service or (next(iter(services)) if len(services) == 1 else "")
        if name not in services:
            names = ", ".join(sorted(services)) or "nothing"
            raise Problem(f"the Sentinel at {sentinel.name} watches {names}: choose with --service")
        peers = map(as_text_map, sentinel.call("SENTINEL", "SENTINELS", name))
        self._remember(sentinel, [(peer["ip"], int(peer["port"])) for peer in peers])
        primary = self._node(services[name]["ip"], services[name]["port"])
        replicas = map(as_text_map, sentinel.call("SENTINEL", "REPLICAS", name))
        members = [Member(self._node(replica["ip"], replica["port"]), False, primary) for replica in replicas]
        return Layout([Member(primary, True, slots=[_ALL_SLOTS]), *members], sentinel, services[name])

    def _from_cluster(self, entry: Node) -> list[Member]:
        lines = [line.split() for line in decode(entry.call("CLUSTER", "NODES")).splitlines()]
        lines = [line for line in lines if not {"handshake", "noaddr"} & set(line[2].split(","))]
        addresses = {}
        for node_id, endpoint, *_ in lines:
            ip, _, port = endpoint.partition("@")[0].rpartition(":")
            hostname = [*endpoint.split(","), ""][1]
            addresses[node_id] = hostname or ip or entry.options.get("host", "localhost"), int(port)
        self._remember(entry, addresses.values())
        nodes = {node_id: self._node(*address) for node_id, address in addresses.items()}
        return [
            Member(nodes[line[0]], "master" in line[2].split(","), nodes.get(line[3]), _slot_ranges(line[8:]))
            for line in lines
        ]

    def _from_replication(self, info: dict[str, str]) -> list[Member]:
        if info["role"] == "master":
            return [Member(self._given, True, slots=[_ALL_SLOTS])]
        primary = self._node(info["master_host"], info["master_port"])
        return [Member(primary, True, slots=[_ALL_SLOTS]), Member(self._given, False, primary)]

    def _add_replicas(self, members: list[Member]) -> None:
        """Adds the replicas that `members` name, and theirs in turn."""
        asked = list(members)
        tried = {member.node for member in members}
        while asked:
            named = [
                Member(self._node(link["ip"], link["port"]), False, member.node)
                for member in asked
                for link in replica_links(member)
            ]
            new = [member for member in named if member.node not in tried]
            tried.update(member.node for member in new)
            each(_read_info, new)
            # One server can go by two addresses.
            runs = {member.info["run_id"] for member in members if member.info}
            asked = [member for member in new if member.info.get("run_id") not in runs]
            members += asked


def replica_links(member: Member) -> list[dict[str, str]]:
    """What a server says of its replicas, without the backup tools, which announce no port."""
    links = (parts(value) for name, value in member.info.items() if name.removeprefix("slave").isdigit())
    return [link for link in links if link["port"] != "0"]


def _read_info(member: Member) -> None:
    try:
        member.info = member.node.info("default", "modules", "seckill")
    except NodeProblem as problem:
        member.problem = problem


def _slot_ranges(words: list[str]) -> list[range]:
    ends = (word.split("-") for word in words if not word.startswith("["))
    return [range(int(pair[0]), int(pair[-1]) + 1) for pair in ends]


def _moved(options: dict[str, Any], host: str, port: int) -> dict[str, Any]:
    if "path" in options:
        options = {name: value for name, value in options.items() if name not in ("path", "connection_class")}
    return options | {"host": host, "port": port}


def _read_url(url: str) -> dict[str, Any]:
    """No error quotes the URL, because in a malformed one any part may be the password."""
    try:
        options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
        split = urlsplit(url)
        if split.scheme != "unix" and "@" in split.path + split.query + split.fragment:
            raise ValueError("a password has ended the host's part")
        defaults = {} if split.scheme == "unix" else {"host": "localhost", "port": 6379}
        if "password" in options:
            options.setdefault("username", "default")
        options = defaults | {"socket_timeout": _TIMEOUT_SECONDS} | options | {"protocol": 2, "decode_responses": False}
        Node(options).pool.make_connection()
    except (ValueError, TypeError, KeyError, redis.RedisError):
        raise Problem(
            "the URL is not valid: it starts with redis://, rediss:// or unix://, takes only redis-py's options, "
            "and needs percent-encoding for / ? # and @ in a password"
        ) from None
    return options
