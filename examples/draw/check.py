"""Checks a raffle's seed against its commitment, and prints the entrants in the order of the draw.

The entrants' buyer ids come on standard input, one on each line.
"""

import argparse
import hashlib
import sys

SEED_BYTES = 32
RANK_BYTES = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commitment", type=bytes.fromhex, help="as published before the entries, in hex")
    parser.add_argument("seed", type=bytes.fromhex, help="as published after the draw, in hex")
    given = parser.parse_args()
    if len(given.seed) != SEED_BYTES or hashlib.sha256(given.seed).digest() != given.commitment:
        sys.exit("This is not the seed that the commitment was made for.")

    # Ids stay bytes, as in the server. The sort is stable, so equal ranks keep the order of arrival.
    entrants = [buyer for buyer in sys.stdin.buffer.read().splitlines() if buyer]
    entrants.sort(key=lambda buyer: hashlib.sha256(given.seed + buyer).digest()[:RANK_BYTES])
    for place, buyer in enumerate(entrants, start=1):
        sys.stdout.buffer.write(b"%d %b\n" % (place, buyer))


if __name__ == "__main__":
    main()
