"""Bounds on input, far above real use, that keep time and memory in proportion."""

MAX_MESSAGE_BYTES = 4 * 2**20
"""One event, as a message or as a row of a file. Kafka's own default limit is 1 MiB."""
MAX_MESSAGE_ROWS = 10_000
"""Rows in one logged request."""
MAX_NESTING = 32
"""Levels of objects that a dotted path may descend."""
MAX_COLUMNS = 4096
MAX_VALUE_LENGTH = 4096
"""Characters in one category, number, id or column name."""
MAX_EMBEDDING_WIDTH = 16_384
MAX_CATEGORIES = 50_000
"""Values remembered for one feature. Rarer ones count as new, at their usual rate."""
SHORT_LIST = 64
"""Learned embeddings are seldom shorter."""
MAX_LIST_ENTRIES = 512
"""A longer list is watched whole, as an embedding, unless the user asks for its entries."""
MOST_BAD_ROWS, FEW_BAD_ROWS = 0.02, 3
"""More unreadable rows than both are no accident, and the rest would be a biased sample."""


def too_many_bad(bad: int, rows: int) -> bool:
    return bad > max(FEW_BAD_ROWS, MOST_BAD_ROWS * rows) or bad == rows > 0
