"""Every claim about the default model: its mistakes, its robustness and its bounds."""

import accuracy
import bounds
from common import parser, run_parts

PARTS = {
    "streams": accuracy.whole_streams,
    "unseen": accuracy.unseen_corpora,
    "orders": accuracy.orders,
    "feedback": accuracy.feedback,
    "floods": accuracy.floods,
    "swaps": accuracy.swaps,
    "endless": bounds.endless_words,
    "afterwards": bounds.after_the_flood,
    "cap": bounds.small_cap,
}


def main():
    options = parser(__doc__)
    options.add_argument("--kafka", metavar="HOST:PORT", help="a broker, for the two learners of `orders`")
    options.add_argument("--messages", type=int, default=10_000_000, help="of never-repeated words")
    options.add_argument(
        "--half-lives", type=int, nargs="+", default=[10_000, 100_000], help="for `afterwards`"
    )
    run_parts(options, PARTS)


if __name__ == "__main__":
    main()
